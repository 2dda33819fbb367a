import { expect, test } from 'vitest';
import { codeRepeats } from '../../src/storage/segment/dictionary.ts';
import { T } from '../../src/types/sql-type.ts';
import { valuesOf, vectorOf } from '../../src/types/vector.ts';

test.each([
  [4, 50, 'dictionary'],
  [4, 60, 'bytes'],
  [60, 60, 'dictionary'],
  [60, 80, 'bytes'],
])('100 texts of %i bytes, of which %i are distinct, take the %s form', (bytes, distinct, kind) => {
  const texts = Array.from({ length: 100 }, (_, row) => String(row % distinct).padStart(bytes));
  const coded = codeRepeats(vectorOf(texts, T.text));
  expect([coded.kind, valuesOf(coded, T.text)]).toEqual([kind, texts]);
});
