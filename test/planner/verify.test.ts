import { expect, test } from 'vitest';
import { columnRef } from '../../src/planner/columns.ts';
import { verifyRewrite } from '../../src/planner/verify.ts';
import { T } from '../../src/types/sql-type.ts';

const [n, flag] = [T.int4, T.bool].map((type, id) => ({ id, name: type.name, type }));
const input = { kind: 'values', columns: [n, flag], rows: [[]] };
const sorted = { kind: 'sort', input, keys: [{ expr: columnRef(n), descending: false, nullsFirst: false }] };
const filtered = (predicate) => ({ kind: 'filter', input: sorted, predicate: columnRef(predicate) });

test('a sound rewrite passes', () => {
  expect(() => verifyRewrite('rule', sorted, filtered(flag))).not.toThrow();
});

test.each([
  ['the order of the rows is lost', input],
  ['the output is (boolean, integer)', { ...sorted, input: { ...input, columns: [flag, n] } }],
  ['a filter reads bool#7, which is not in its scope', filtered({ ...flag, id: 7 })],
  ['int4#0 in a filter is (boolean), not (integer)', filtered({ ...n, type: T.bool })],
  ['the condition of a filter is not a boolean', filtered(n)],
])('%s', (problem, after) => {
  expect(() => verifyRewrite('rule', sorted, after)).toThrow(`the plan is invalid after rule: ${problem}`);
});
