// The ways in which large batches avoid work for each row, against the same expressions on one row at a time.
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { compileExpr } from '../../src/exec/expr/compile.ts';
import { fuse } from '../../src/exec/expr/fuse.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textFormatter } from '../../src/types/forms.ts';
import { T } from '../../src/types/sql-type.ts';
import { sliceBatch } from '../../src/types/vector-ops.ts';
import { batchOf, dictionaryVector, valuesOf, vectorOf } from '../../src/types/vector.ts';
import { TYPED_VALUES } from '../support/columns.ts';

vi.mock('../../src/exec/expr/fuse.ts', { spy: true });

const scopeIn = (timeZone = 'UTC') => ({
  functions: { ...DEFAULT_FORMAT, timeZone },
  parameters: [],
  failures: new Map(),
});
const column = (id, type) => ({ kind: 'column', id, name: `c${id}`, type });
const constant = (value, type) => ({ kind: 'constant', type, value });
const node = (kind, type, args, more) => ({ kind, type, args, ...more });
const call = (name, type, ...args) => node('call', type, args, { fn: `${name}(${args.map((arg) => arg.type.name)})` });
const cast = (arg, type) => node('cast', type, [arg], { explicit: true });
const repeated = (rows, length) => Array.from({ length }, (_, row) => rows[row % rows.length]);

function oneByOne(expr, columns, batch, scope) {
  return Array.from({ length: batch.length }, (_, row) => {
    try {
      return {
        value: valuesOf(compileExpr(expr, columns, scope)(sliceBatch(batch, row, row + 1), null), expr.type)[0],
      };
    } catch (error) {
      if (!error.code) throw error;
      return undefined;
    }
  });
}

/** Rows that fail are left out of the selection, so they must raise no error either. */
function expectAlike(expr, columns, rows, length, scope = scopeIn(), evaluate = compileExpr(expr, columns, scope)) {
  const types = columns.map(({ type }) => type);
  const outcomes = repeated(oneByOne(expr, columns, batchOf(rows, types), scope), length);
  const selected = Int32Array.from(outcomes.keys()).filter((row) => outcomes[row]);
  const batch = batchOf(repeated(rows, length), types);
  const results = valuesOf(evaluate(batch, selected.length < length ? selected : null), expr.type);
  expect(results.slice(0, 2 * rows.length)).toEqual(
    outcomes
      .filter(Boolean)
      .slice(0, 2 * rows.length)
      .map(({ value }) => value),
  );
  if (selected.length < length) expect(() => evaluate(batch, null)).toThrow();
}

const COLUMNS = [T.int4, T.float8, T.bool, T.text].map((type, id) => column(id, type));
const VALUES = [
  fc.oneof(fc.integer({ min: -3, max: 3 }), fc.integer()),
  fc.oneof(fc.constantFrom(0, -0, 1, 2.5, NaN, Infinity), fc.double()),
  fc.boolean(),
  fc.constantFrom('7', '12', 'x'),
].map((values) => fc.option(values, { freq: 6 }));

const EXPRESSIONS = fc.letrec((tie) => {
  const of = (make, ...kinds) =>
    fc.tuple(...kinds.map((kind) => (typeof kind === 'string' ? tie(kind) : kind))).map((args) => make(...args));
  const kindOf = (name, id, ...branches) => {
    const { type } = COLUMNS[id];
    const leaf = fc.oneof(
      fc.constant(COLUMNS[id]),
      fc.constant(COLUMNS[id]),
      VALUES[id].map((value) => constant(value, type)),
    );
    const choice = of((...args) => node('case', type, args), 'bool', name, 'bool', name, name);
    const present = of(
      (kind, ...args) => node(kind, type, args),
      fc.constantFrom('coalesce', 'greatest', 'least'),
      name,
      name,
    );
    return fc.oneof({ maxDepth: 3, depthIdentifier: 'expr' }, leaf, choice, present, ...branches);
  };
  const arithmetic = (name, type) =>
    of((operator, ...args) => call(operator, type, ...args), fc.constantFrom(...'+-*/'), name, name);
  const operators = fc.constantFrom('=', '<>', '<', '<=', '>', '>=', 'distinct');
  const comparison = (name) =>
    of((operator, ...args) => node('compare', T.bool, args, { operator }), operators, name, name);
  return {
    int: kindOf(
      'int',
      0,
      arithmetic('int', T.int4),
      of((arg) => cast(arg, T.int4), fc.oneof(tie('float'), tie('text'))),
    ),
    float: kindOf(
      'float',
      1,
      arithmetic('float', T.float8),
      of((arg) => call('sqrt', T.float8, cast(arg, T.float8)), 'int'),
    ),
    bool: kindOf(
      'bool',
      2,
      ...['int', 'float', 'bool', 'text'].map(comparison),
      of((kind, ...args) => node(kind, T.bool, args), fc.constantFrom('and', 'or'), 'bool', 'bool', 'bool'),
      of((kind, arg) => node(kind, T.bool, [arg]), fc.constantFrom('not', 'isNull'), 'bool'),
    ),
    text: kindOf('text', 3),
  };
});

test('fused expressions', () => {
  const rows = fc.array(fc.tuple(...VALUES), { minLength: 8, maxLength: 16 });
  const agrees = fc.property(fc.oneof(...Object.values(EXPRESSIONS)), rows, (expr, some) =>
    expectAlike(expr, COLUMNS, some, 4200),
  );
  fc.assert(agrees, { seed: 1, numRuns: 200 });
  expect(fuse.mock.results.filter(({ value }) => value).length).toBeGreaterThan(100);
});

const ZONES = [
  'UTC',
  'Europe/Berlin',
  'Asia/Kathmandu',
  'Australia/Lord_Howe',
  'America/St_Johns',
  'America/Sao_Paulo',
];
const CHANGES = [
  '2024-03-31T01:00Z',
  '2024-10-27T01:00Z',
  '2024-04-06T15:00Z',
  '2005-10-30T02:31Z',
  '2018-02-18T02:00Z',
  '1893-03-31T23:06Z',
];

test.each(ZONES)('functions of a time are computed once for each span, in %s', (zone) => {
  const time = column(0, T.timestamptz);
  const expressions = [
    ...['minute', 'hour', 'dow'].map((unit) => call('extract', T.numeric, constant(unit, T.text), time)),
    ...['hour', 'day', 'month'].map((unit) => call('date_trunc', T.timestamptz, constant(unit, T.text), time)),
    ...['YYYY-MM-DD', 'Dy HH24 OF', 'HH:MI'].map((template) =>
      call('to_char', T.text, time, constant(template, T.text)),
    ),
    cast(time, T.date),
  ];
  const near = (change) =>
    fc.integer({ min: -9000, max: 9000 }).map((seconds) => BigInt(Date.parse(change) + 1000 * seconds) * 1000n);
  for (const expr of expressions) {
    const evaluate = compileExpr(expr, [time], scopeIn(zone));
    for (const change of CHANGES) {
      const rows = fc.sample(fc.tuple(fc.option(near(change), { freq: 20 })), { seed: 1, numRuns: 60 });
      expectAlike(expr, [time], rows, 60, scopeIn(zone), evaluate);
    }
  }
});

function countingCalls(key, run) {
  const definition = functionByKey(key);
  const { body, bind } = definition;
  let calls = 0;
  const counted =
    (inner) =>
    (...args) => (calls++, inner(...args));
  Object.assign(definition, body ? { body: counted(body) } : { bind: (site) => counted(bind(site)) });
  try {
    run();
  } finally {
    Object.assign(definition, body ? { body } : { bind });
  }
  return calls;
}

test('a day is formatted once for each of its hours, however many batches have it', () => {
  const time = column(0, T.timestamptz);
  const expr = call('to_char', T.text, time, constant('YYYY-MM-DD', T.text));
  const ticks = Array.from({ length: 2880 }, (_, tick) => [BigInt(Date.UTC(2024, 5, 1, 0, 0, 30 * tick)) * 1000n]);
  const calls = countingCalls(expr.fn, () => {
    const evaluate = compileExpr(expr, [time], scopeIn('Europe/Berlin'));
    for (let batch = 0; batch < 3; batch++) evaluate(batchOf(ticks, [T.timestamptz]), null);
  });
  expect(calls).toBe(24);
});

test("a dictionary's entries are computed once, and one that no row uses raises no error", () => {
  const text = column(0, T.text);
  const batchOver = (entries) => {
    const codes = Int32Array.from({ length: 300 }, (_, row) => row % 2);
    return {
      length: 300,
      columns: [
        dictionaryVector(
          codes,
          vectorOf(entries, T.text),
          Uint8Array.from(codes, (_, row) => row < 1),
        ),
      ],
    };
  };
  const expr = cast(call('btrim', T.text, text), T.int4);
  const calls = countingCalls('btrim(text)', () => {
    const [evaluate, batch] = [compileExpr(expr, [text], scopeIn()), batchOver([' 1', '2 ', 'not a number'])];
    for (let turn = 0; turn < 3; turn++)
      expect(valuesOf(evaluate(batch, null), T.int4).slice(0, 3)).toEqual([null, 2, 1]);
  });
  expect(calls).toBe(3);
});

test.each(TYPED_VALUES.filter(([{ name }]) => name !== 'text'))('casts between text and %j', (type, values) => {
  const rows = fc.sample(fc.tuple(fc.option(values)), { seed: 1, numRuns: 70 });
  expectAlike(cast(column(0, type), T.text), [column(0, type)], rows, 70);
  const texts = rows.map(([value]) => [value === null ? null : textFormatter(type, DEFAULT_FORMAT)(value)]);
  expectAlike(cast(column(0, T.text), type), [column(0, T.text)], [...texts, [' 1 '], ['nonsense']], 72);
});

test('the time between two timestamps is compared and measured without an interval for each row', () => {
  const [, times] = TYPED_VALUES.find(([{ name }]) => name === 'timestamptz');
  const columns = [column(0, T.timestamptz), column(1, T.timestamptz)];
  const elapsed = call('-', T.interval, ...columns);
  const epoch = call('extract', T.numeric, constant('epoch', T.text), elapsed);
  const month = { months: 1, days: -29, micros: 5n };
  const isLonger = node('compare', T.bool, [elapsed, constant(month, T.interval)], { operator: '>' });
  const near = fc.bigInt(0n, 2n * 86_400_000_000n);
  for (const values of [near, times]) {
    const rows = fc.sample(fc.tuple(fc.option(values), values), { seed: 1, numRuns: 80 });
    for (const expr of [epoch, isLonger]) expectAlike(expr, columns, rows, 80);
  }
  const batch = batchOf(
    [
      [86_400_000_006n, 0n],
      [86_400_000_005n, 0n],
    ],
    [T.timestamptz, T.timestamptz],
  );
  const resultOf = (expr) => valuesOf(compileExpr(expr, columns, scopeIn())(batch, null), expr.type);
  const subtractions = countingCalls(elapsed.fn, () => {
    expect(resultOf(isLonger)).toEqual([true, false]);
    expect(resultOf(epoch)[0]).toEqual({ digits: 86_400_000_006n, scale: 6 });
  });
  expect(subtractions).toBe(0);
});

test('texts are joined and change case as bytes', () => {
  const [, texts] = TYPED_VALUES.find(([{ name }]) => name === 'text');
  const columns = [column(0, T.text), column(1, T.text)];
  const rows = fc.sample(fc.tuple(fc.option(texts), fc.option(fc.constantFrom('@AZ[`az{', 'É', ''))), {
    seed: 1,
    numRuns: 70,
  });
  const joined = call('||', T.text, call('||', T.text, columns[0], constant('-Q', T.text)), columns[1]);
  for (const expr of [joined, call('lower', T.text, joined), call('upper', T.text, joined)])
    expectAlike(expr, columns, rows, 70);
  const batch = batchOf(rows, [T.text, T.text]);
  const evaluate = () => compileExpr(call('upper', T.text, joined), columns, scopeIn())(batch, null);
  expect(['||(text,text)', 'upper(text)'].map((key) => countingCalls(key, evaluate))).toEqual([0, 0]);
});
