/** `to_char` for numbers. */
import { formatDecimal, magnitude, powerOfTen, roundDecimal } from '../../types/decimal.ts';
import type { Decimal } from '../../types/value.ts';
import type { NumberTemplate } from './number-template.ts';
import { ordinalSuffix, roman } from './template.ts';

const ROMAN_WIDTH = 15;

/** A number as the template sees it. Floats keep the sign of a zero, and round their exact halves to even. */
interface Source {
  readonly value: Decimal;
  readonly isFloat: boolean;
  readonly negative: boolean;
  readonly significantDigits: number;
}

function roundedDigits({ value, isFloat }: Source, scale: number): bigint {
  const digits = magnitude(roundDecimal(value, scale).digits);
  const dropped = value.scale - scale;
  const wasHalf =
    isFloat && dropped > 0 && (magnitude(value.digits) % powerOfTen(dropped)) * 2n === powerOfTen(dropped);
  return wasHalf && digits % 2n === 1n ? digits - 1n : digits;
}

function scientific(source: Source, { integerDigits, decimals }: NumberTemplate): string {
  const { value, isFloat, negative } = source;
  if (value.special) return ` ${'#'.repeat(integerDigits)}.${'#'.repeat(decimals + 4)}`;
  let exponent = value.digits === 0n ? 0 : String(magnitude(value.digits)).length - 1 - value.scale;
  let digits = roundedDigits({ ...source, value: { digits: value.digits, scale: value.scale + exponent } }, decimals);
  if (isFloat && digits === powerOfTen(decimals + 1)) [digits, exponent] = [digits / 10n, exponent + 1];
  const power = `${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
  return `${negative ? '-' : ' '}${formatDecimal({ digits, scale: decimals })}e${power}`;
}

/** Lays out one number, item by item. Its digits are right-aligned in the template's integer positions. */
class Layout {
  private text = '';
  private readonly fill: boolean;
  private readonly brackets: boolean;
  /** Integer positions that the digits leave empty. */
  private readonly blanks: number;
  /** In fill mode, the index in `digits` after which only zeros that may be dropped remain. */
  private readonly lastShown: number | undefined;
  /** How many positions come before a closing bracket or a trailing sign. */
  private readonly positions: number;
  private signPending: boolean;
  private position = 0;
  private cursor = 0;
  private afterDigit = false;

  constructor(
    private readonly template: NumberTemplate,
    private readonly digits: string,
    private readonly negative: boolean,
    decimals: number,
  ) {
    const { has, integerDigits, shift, zerosEnd, anchoredSign } = template;
    const point = digits.indexOf('.');
    this.fill = has('FM');
    this.blanks = integerDigits + shift - (point < 0 ? digits.length : point);
    const placesOwnSign = has('MI') || has('SG');
    this.brackets = has('PR') && (negative || !this.fill || placesOwnSign || has('PL'));
    this.signPending = !placesOwnSign && (negative || !this.fill || anchoredSign !== undefined || has('PL'));
    if (this.fill && has('.') && point >= 0) {
      let last = digits.length - 1;
      while (digits[last] === '0') last--;
      this.lastShown = Math.max(last, Math.min(digits.length - 1, zerosEnd - this.blanks));
    }
    this.positions =
      integerDigits + shift + decimals + Number(has('.')) - Number(!this.signPending && this.blanks === 0);
  }

  write(): string {
    for (const item of this.template.items) {
      if (typeof item !== 'string') this.text += item.char;
      else if (item === '9' || item === '0' || item === '.') this.writePosition(item);
      else this.text += this.decoration(item);
    }
    return this.text.split('\0', 1)[0];
  }

  private get blank(): string {
    return this.fill ? '' : ' ';
  }

  private get sign(): string {
    return this.negative ? '-' : '+';
  }

  private decoration(keyword: string): string {
    switch (keyword) {
      case ',':
        return this.afterDigit ? ',' : this.blank;
      case 'L':
        return ' ';
      case 'MI':
        return this.negative ? '-' : this.blank;
      case 'PL':
        return this.negative ? this.blank : '+';
      case 'SG':
        return this.sign;
      case 'TH':
      case 'th':
        return this.negative || this.digits[0] === '#' || this.template.has('.')
          ? ''
          : ordinalSuffix(this.digits, keyword);
      default:
        return '';
    }
  }

  private writePosition(keyword: string): void {
    const { firstZero, anchoredSign } = this.template;
    const { digits, lastShown, position } = this;
    // The 0 of 0.5 is left out, unless nothing else would be shown.
    const isLoneZero = firstZero === Infinity && this.cursor === 0 && digits.startsWith('0.');
    const endsAtPoint = lastShown !== undefined && digits[lastShown] === '.';
    if (this.signPending && (position >= this.blanks || position === firstZero) && (!isLoneZero || endsAtPoint))
      this.writeLeadingSign();
    this.afterDigit = false;
    if (position < this.blanks) {
      this.afterDigit = position >= firstZero;
      this.text += this.afterDigit ? '0' : this.blank;
    } else {
      // Where a float has fewer digits than the template, PostgreSQL's output ends.
      const char = digits[this.cursor] ?? '\0';
      const isDropped = lastShown !== undefined && this.cursor > lastShown && keyword !== '0';
      if (isLoneZero) this.text += endsAtPoint ? '0' : this.blank;
      else if (!isDropped) this.text += char;
      this.afterDigit = !isLoneZero && !isDropped && char !== '.';
      this.cursor++;
    }
    if (++this.position !== this.positions || this.cursor === lastShown) return;
    if (this.brackets && !this.signPending) this.text += this.negative ? '>' : ' ';
    else if (anchoredSign === 'after') this.text += this.sign;
  }

  private writeLeadingSign(): void {
    const { anchoredSign } = this.template;
    if (anchoredSign === 'after') return;
    if (anchoredSign) this.text += this.sign;
    else if (this.brackets) this.text += this.negative ? '<' : ' ';
    else this.text += this.negative ? '-' : this.blank;
    this.signPending = false;
  }
}

function romanNumber(source: Source, template: NumberTemplate): string {
  const value = source.value.special || source.negative ? 0 : Number(roundedDigits(source, 0));
  const numeral = (value >= 1 && value <= 3999 ? roman(value) : '#'.repeat(ROMAN_WIDTH)).padStart(
    template.has('FM') ? 0 : ROMAN_WIDTH,
  );
  return template.items
    .map((item) =>
      typeof item !== 'string' ? item.char : item === 'RN' ? numeral : item === 'rn' ? numeral.toLowerCase() : '',
    )
    .join('');
}

function write(source: Source, template: NumberTemplate): string {
  if (template.has('RN')) return romanNumber(source, template);
  if (template.has('EEEE')) return scientific(source, template);
  const { value, isFloat, negative, significantDigits } = source;
  const width = template.integerDigits + template.shift;
  const wholeLength = value.special ? value.special.replace('-', '').length : String(roundedDigits(source, 0)).length;
  const decimals = Math.max(Math.min(template.decimals, significantDigits - wholeLength), 0);
  const rounded = roundedDigits(source, decimals);
  let digits = value.special?.replace('-', '') ?? formatDecimal({ digits: rounded, scale: decimals });
  if (digits.split('.', 1)[0].length > width) digits = `${'#'.repeat(width)}.${'#'.repeat(decimals)}`;
  return new Layout(
    template,
    digits,
    negative && (isFloat || rounded !== 0n || value.special !== undefined),
    decimals,
  ).write();
}

export function decimalToChar(value: Decimal, template: NumberTemplate): string {
  const shifted = { ...value, digits: value.digits * powerOfTen(template.shift) };
  const negative = value.digits < 0n || value.special === '-Infinity';
  return write({ value: shifted, isFloat: false, negative, significantDigits: Infinity }, template);
}

/** Every digit of a double: each halving adds one decimal. */
function exactDecimal(value: number): Decimal {
  if (!Number.isFinite(value)) return { digits: 0n, scale: 0, special: String(value) as Decimal['special'] };
  let scale = 0;
  for (; !Number.isInteger(value); scale++) value *= 2;
  return { digits: BigInt(value) * 5n ** BigInt(scale), scale };
}

export function floatToChar(value: number, template: NumberTemplate, significantDigits: number): string {
  const negative = value < 0 || Object.is(value, -0);
  return write(
    { value: exactDecimal(value * 10 ** template.shift), isFloat: true, negative, significantDigits },
    template,
  );
}
