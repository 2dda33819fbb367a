/** Most of this chapter is one operation declared for several types, and under several names. */
import type { BaseTypeName } from '../../types/sql-type.ts';
import { defineScalar, type Body, type ScalarFunction, type ScalarKernel } from '../definition.ts';

interface Operation {
  readonly names: readonly string[];
  readonly arity: 1 | 2;
  readonly doc: string;
  readonly kernel?: ScalarKernel;
  /** A kernel that only numeric has. */
  readonly numericKernel?: ScalarKernel;
}

const OPERATIONS = {
  add: { names: ['+'], arity: 2, kernel: 'add', doc: 'Adds.' },
  subtract: { names: ['-'], arity: 2, kernel: 'subtract', doc: 'Subtracts.' },
  multiply: { names: ['*'], arity: 2, kernel: 'multiply', doc: 'Multiplies.' },
  divide: { names: ['/'], arity: 2, kernel: 'divide', doc: 'Divides; integers truncate towards zero.' },
  modulo: { names: ['%', 'mod'], arity: 2, kernel: 'modulo', doc: 'The remainder, with the sign of the dividend.' },
  plus: { names: ['+'], arity: 1, doc: 'The number unchanged.' },
  negate: { names: ['-'], arity: 1, numericKernel: 'negate', doc: 'The number with its sign reversed.' },
  abs: { names: ['@', 'abs'], arity: 1, numericKernel: 'abs', doc: 'The number without its sign.' },
  and: { names: ['&'], arity: 2, doc: 'The bits set in both.' },
  or: { names: ['|'], arity: 2, doc: 'The bits set in either.' },
  xor: { names: ['#'], arity: 2, doc: 'The bits set in just one.' },
  not: { names: ['~'], arity: 1, doc: 'Flips every bit.' },
  gcd: { names: ['gcd'], arity: 2, doc: 'The greatest common divisor.' },
  lcm: { names: ['lcm'], arity: 2, doc: 'The least common multiple.' },
  ceil: { names: ['ceil', 'ceiling'], arity: 1, numericKernel: 'ceil', doc: 'Rounds up to an integer.' },
  floor: { names: ['floor'], arity: 1, numericKernel: 'floor', doc: 'Rounds down to an integer.' },
  round: {
    names: ['round'],
    arity: 1,
    numericKernel: 'round',
    doc: 'The nearest integer; a half goes to even for floats, outwards for numeric.',
  },
  trunc: { names: ['trunc'], arity: 1, numericKernel: 'trunc', doc: 'Drops the fraction.' },
  sign: { names: ['sign'], arity: 1, doc: '-1, 0 or 1, as the number is negative, zero or positive.' },
  sqrt: { names: ['sqrt'], arity: 1, doc: 'The square root.' },
  exp: { names: ['exp'], arity: 1, doc: 'e raised to the number.' },
  ln: { names: ['ln'], arity: 1, doc: 'The natural logarithm.' },
  log10: { names: ['log', 'log10'], arity: 1, doc: 'The logarithm to base 10.' },
  power: { names: ['^', 'power', 'pow'], arity: 2, doc: 'The first number raised to the second.' },
} satisfies Record<string, Operation>;

export type Bodies = Partial<Record<keyof typeof OPERATIONS, Body>>;

const KERNEL_TYPES: readonly BaseTypeName[] = ['int8', 'numeric'];

/** Each operation takes and returns `type`. */
export function operationsOn(type: BaseTypeName, bodies: Bodies): ScalarFunction[] {
  return Object.entries(bodies).flatMap(([operation, body]) => {
    const { names, arity, doc, kernel, numericKernel }: Operation = OPERATIONS[operation as keyof Bodies];
    const args = new Array<BaseTypeName>(arity).fill(type);
    const own = KERNEL_TYPES.includes(type) ? (kernel ?? (type === 'numeric' ? numericKernel : undefined)) : undefined;
    return names.map((name) => defineScalar({ name, args, returns: type, doc, body, kernel: own }));
  });
}

export function float8Function(name: string, doc: string, body: (x: number) => number): ScalarFunction {
  return defineScalar({ name, args: ['float8'], returns: 'float8', doc, body });
}
