// Feeds damaged input to the message decoder, the COPY parsers and the value parsers. Each must answer or throw a
// SqlError. Usage: npx tsx test/fuzz/bad-input.ts SEED ROUNDS
import fc from 'fast-check';
import { SqlError } from '../../src/types/errors.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { binaryFormatter, binaryParser, textFormatter, textParser } from '../../src/types/forms.ts';
import { encodeCopyHeader, encodeCopyRows, encodeCopyTrailer } from '../../src/wire/rows/encode.ts';
import { arrayOf, T, typeName } from '../../src/types/sql-type.ts';
import { decodeMessage, decodeOpening, decodeSaslInitial } from '../../src/wire/frontend.ts';
import { batchFrom, columnsOf, TYPED_VALUES } from '../support/columns.ts';
import { bodiesOf, copyTarget, decodeAll } from '../support/copy-data.ts';
import { serialize } from '../support/raw-client.ts';
import { damage, edits, VALID_MESSAGES } from './damage.ts';

const [seed, numRuns] = process.argv.slice(2).map(Number);

const OTHER_SPELLINGS = [
  [T.timestamptz, 'January 8 04:05:06.7 PM 1999 America/New_York'],
  [T.timestamptz, '19990108T040506+05:30'],
  [T.date, 'J2451187'],
  [T.interval, 'P1Y2M3W4DT5H6M7.8S'],
  [T.interval, '@ 1.5 years 2-3 4 5:06:07 ago'],
  [T.bytea, 'a\\\\\\001'],
  [T.jsonb, '{"a": [1.5e3, "\\ud83e\\uddea", {"b": null}]}'],
  [arrayOf(T.numeric), '[1:2][-1:0]={{1e3,"2"},{NULL,4}}'],
];

const values = fc.oneof(...TYPED_VALUES.map(([type, value]) => fc.tuple(fc.constant(type), value)));

/** What is accepted must also print. */
function valueReader(type, parse) {
  return (bytes) => {
    const value = parse(bytes);
    binaryFormatter(type, DEFAULT_FORMAT)(value);
    textFormatter(type, DEFAULT_FORMAT)(value);
  };
}

function textCase([type, text]) {
  const parse = (bytes) => textParser(type, DEFAULT_FORMAT)(bytes.toString());
  return { what: `${typeName(type)} text`, valid: Buffer.from(text), read: valueReader(type, parse) };
}

function binaryCase([type, value]) {
  const valid = binaryFormatter(type, DEFAULT_FORMAT)(value);
  return { what: `${typeName(type)} binary`, valid, read: valueReader(type, binaryParser(type, DEFAULT_FORMAT)) };
}

function copyCase([columns, format, step]) {
  const types = columns.map(({ type }) => type);
  const target = copyTarget(types, { format });
  const names = target.columns.map(({ name }) => name);
  const messages = [
    encodeCopyHeader(names, target.options, DEFAULT_FORMAT),
    encodeCopyRows(batchFrom(columns), types, target.options, DEFAULT_FORMAT),
    encodeCopyTrailer(target.options),
  ];
  const valid = Buffer.concat(bodiesOf(Buffer.concat(messages)));
  return { what: `${format} COPY of ${types.map(typeName)}`, valid, read: (bytes) => decodeAll(bytes, target, step) };
}

const cases = fc.oneof(
  values.map(([type, value]) => textCase([type, textFormatter(type, DEFAULT_FORMAT)(value)])),
  fc.constantFrom(...OTHER_SPELLINGS).map(textCase),
  values.map(binaryCase),
  fc.tuple(columnsOf(), fc.constantFrom('text', 'csv', 'binary'), fc.constantFrom(7, 65_536)).map(copyCase),
  fc.constantFrom(
    ...VALID_MESSAGES.map((message) => {
      const type = message.toString('latin1', 0, 1);
      return { what: `message ${type}`, valid: message.subarray(5), read: (body) => decodeMessage({ type, body }) };
    }),
    { what: 'startup', valid: serialize.startup({ user: 'postgres' }).subarray(4), read: decodeOpening },
    {
      what: 'SASL',
      valid: serialize.sendSASLInitialResponseMessage('SCRAM-SHA-256', 'n,,n=,r=x').subarray(5),
      read: decodeSaslInitial,
    },
  ),
);

let [passed, failed] = [0, 0];
function attempt({ what, valid, read }, changes) {
  const bytes = damage(valid, changes);
  try {
    read(bytes);
  } catch (error) {
    if (!(error instanceof SqlError)) {
      failed++;
      return console.log(what, JSON.stringify(bytes.toString('latin1', 0, 200)), error);
    }
  }
  passed++;
}
fc.assert(fc.property(cases, edits, attempt), { seed, numRuns });
console.log(`${passed} passed, ${failed} failed`);
console.log(`peak memory ${process.resourceUsage().maxRSS >> 10} MB`);
