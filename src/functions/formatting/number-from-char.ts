/** `to_number`. The template says how far to read; what is not a digit, a point or a sign is passed over. */
import { decimalFromInteger, divideDecimals, parseDecimal, powerOfTen } from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import type { Decimal } from '../../types/value.ts';
import { unitsAt } from '../strings/characters.ts';
import type { NumberTemplate } from './number-template.ts';

const SIGNS_READ: Partial<Record<string, string>> = { MI: '-', PL: '+', SG: '+-' };
/** The scale that PostgreSQL's power of ten has, which `V` multiplies by. */
const SHIFT_SCALE = 16;

class NumberScanner {
  private at = 0;
  private sign = '';
  private whole = '';
  private fraction: string | undefined;

  constructor(
    private readonly text: string,
    private readonly template: NumberTemplate,
  ) {}

  scan(): Decimal {
    const { items, has, integerDigits, shift } = this.template;
    for (const item of items) {
      if (this.at >= this.text.length) break;
      if (typeof item === 'string') this.readKeyword(item);
      else this.at += unitsAt(this.text, this.at);
    }
    const value = parseDecimal(`${this.sign || ' '}${this.whole}${this.fraction ? `.${this.fraction}` : ''}`);
    if (this.whole.replace(/^0+/, '').length > integerDigits + shift)
      throw new SqlError('22003', 'numeric field overflow');
    return has('V') ? divideDecimals(value, decimalFromInteger(powerOfTen(shift)), SHIFT_SCALE) : value;
  }

  private get char(): string {
    return this.text.charAt(this.at);
  }

  private skipDecoration(count: number): void {
    for (let left = count; left > 0 && /[^\d.,+-]/.test(this.char); left--) this.at += unitsAt(this.text, this.at);
  }

  private readKeyword(keyword: string): void {
    const { has } = this.template;
    if (keyword === '9' || keyword === '0' || keyword === '.') this.readPosition(keyword);
    else if (keyword === ',' && this.char === ',' && !has('FM')) this.at++;
    else if (keyword === 'L') this.skipDecoration(1);
    else if (keyword.toUpperCase() === 'TH' && !has('.')) this.skipDecoration(2);
    else if (SIGNS_READ[keyword]?.includes(this.char)) this.sign = this.text[this.at++];
    else if (SIGNS_READ[keyword]) this.skipDecoration(1);
  }

  private readPosition(keyword: string): void {
    const { has, decimals, anchoredSign } = this.template;
    if (this.char === ' ') this.at++;
    if (
      !this.sign &&
      keyword !== '.' &&
      !this.whole &&
      !this.fraction &&
      (/[-+]/.test(this.char) || (has('PR') && this.char === '<'))
    )
      this.sign = this.text[this.at++] === '+' ? '+' : '-';
    let consumed = true;
    if (/\d/.test(this.char)) {
      if (this.fraction === undefined) this.whole += this.char;
      else if (this.fraction.length < decimals) this.fraction += this.char;
      else consumed = false;
    } else if (this.char === '.' && has('.') && this.fraction === undefined) this.fraction = '';
    else consumed = false;
    if (!this.sign && (this.whole || this.fraction)) {
      if (anchoredSign && consumed && /[-+]/.test(this.text.charAt(this.at + 1))) this.sign = this.text[++this.at];
      else if (!consumed && (has('MI') || has('PL') || has('SG')) && /[-+]/.test(this.char)) this.sign = this.char;
    }
    this.at++;
  }
}

export function toNumber(text: string, template: NumberTemplate): Decimal {
  for (const keyword of ['RN', 'EEEE'])
    if (template.has(keyword)) throw new SqlError('0A000', `"${keyword}" not supported for input`);
  return new NumberScanner(text, template).scan();
}
