/** Numbers as people and spreadsheets write them. */

export const DECIMAL_MARKS = ['.', ','] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];
/** So few characters fit both bigint and, with all their digits, double precision. */
const SHORT = 15;

export const enum Plain {
  No,
  Integer,
  Decimal,
}

/** The quick test for the commonest spellings: `-12` and `0.5`, but not `007`. */
export function plainNumber(text: string): Plain {
  const { length } = text;
  const first = text.charCodeAt(0) === MINUS ? 1 : 0;
  if (length === first || length > SHORT) return Plain.No;
  let point = length;
  for (let at = first; at < length; at++) {
    const code = text.charCodeAt(at);
    if (code === POINT && point === length && at > first && at < length - 1) point = at;
    else if (code < ZERO || code > ZERO + 9) return Plain.No;
  }
  if (point - first > 1 && text.charCodeAt(first) === ZERO) return Plain.No;
  return point === length ? Plain.Integer : Plain.Decimal;
}

function pattern(mark: DecimalMark, group: string): RegExp {
  const thousands = String.raw`[1-9]\d{0,2}(?:[${group}'’\u00a0\u2009\u202f]\d{3})+`;
  // An ordinary space also parts the digits of telephone numbers, which have no decimals.
  const spaced = String.raw`[1-9]\d{0,2}(?: \d{3})+(?=[${mark}])`;
  return new RegExp(
    String.raw`^([-+]?)(?=[${mark}]?\d)(0|[1-9]\d*|${thousands}|${spaced}|)(?:[${mark}](\d+))?([eE][-+]?\d{1,3})?$`,
  );
}

const PATTERNS = { '.': pattern('.', ','), ',': pattern(',', '.') };
const NOT_FINITE = /^(?:nan|[-+]?inf(?:inity)?)$/i;
const TELEPHONE = /^\+\d{7,}$/;
const FULL_WIDTH = /[\uff0b-\uff19]/g;

/** The number as SQL spells it, if `text` is one under this mark. Codes, such as `007`, are not numbers. */
export function readNumber(text: string, mark: DecimalMark): string | undefined {
  const signed = text
    .replace(FULL_WIDTH, (character) => character.normalize('NFKC'))
    .replace(/^[−–]/, '-')
    .replace(/^\((.+)\)$|^(.+)-$/, '-$1$2');
  const match = PATTERNS[mark].exec(signed);
  if (!match) return NOT_FINITE.test(signed) ? signed : undefined;
  if (TELEPHONE.test(signed)) return undefined;
  const [, sign, whole, decimals, exponent = ''] = match;
  const number = `${sign === '-' ? sign : ''}${whole.replace(/\D/g, '') || '0'}${decimals ? `.${decimals}` : ''}`;
  const size = Math.abs(Number(number + exponent));
  // Such as 12e345, which is part of a hash.
  return exponent && (size === Infinity || (size === 0 && Number(number) !== 0)) ? undefined : number + exponent;
}

/** Finds the narrowest type that loses no digit of the numbers shown to it. */
export class NumberRange {
  fractional = false;
  private beyondBigint = false;
  private beyondDouble = false;

  /** Takes a number as SQL spells it. */
  add(number: string): void {
    if (/^-?\d+$/.test(number)) {
      this.beyondDouble ||= !Number.isSafeInteger(Number(number));
      this.beyondBigint ||= number.length > 20 || BigInt.asIntN(64, BigInt(number)) !== BigInt(number);
    } else {
      this.fractional = true;
      // Programs print a double with up to 17 digits, and with 19 in exponent form.
      this.beyondDouble ||= !/e/i.test(number) && /[1-9]\d{16}0*[1-9]/.test(number.replace('.', ''));
    }
  }

  get type(): string {
    if (this.fractional) return this.beyondDouble ? 'numeric' : 'double precision';
    return this.beyondBigint ? 'numeric' : 'bigint';
  }
}
