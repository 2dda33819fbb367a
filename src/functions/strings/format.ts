/** The templates of `format`: `%[position$][-][width]type`. */
import { SqlError } from '../../types/errors.ts';
import { quoteIdent, quoteLiteral } from '../../types/identifiers.ts';
import { parseInt4 } from '../../types/scalars/integers.ts';
import { charLength, checkSize, TextBuilder } from './characters.ts';

const SPECIFIER = /%(?:%|(?:(\d+)\$)?(-*)(?:(\*)(?:(\d+)(\$?))?|(\d+))?(.?))/gsu;
const PERCENT_HINT = 'For a single "%" use "%%".';

function readNumber(digits: string): number {
  if (Number(digits) > 0x7fffffff) throw new SqlError('22003', 'number is out of range');
  return Number(digits);
}

function convert(type: string, text: string | null): string {
  if (type === 's') return text ?? '';
  if (type === 'L') return text === null ? 'NULL' : quoteLiteral(text);
  if (text === null) throw new SqlError('22004', 'null values cannot be formatted as an SQL identifier');
  return quoteIdent(text);
}

/** `args` are in their text forms. */
export function format(template: string, args: readonly (string | null)[]): string {
  let next = 0;
  const take = (position: string | undefined): string | null => {
    if (position !== undefined) next = readNumber(position) - 1;
    if (next < 0) throw new SqlError('22023', 'format specifies argument 0, but arguments are numbered from 1');
    if (next >= args.length) throw new SqlError('22023', 'too few arguments for format()');
    return args[next++];
  };
  const result = new TextBuilder();
  let done = 0;
  for (const match of template.matchAll(SPECIFIER)) {
    const [whole, position, minus, star, widthPosition, dollar, digits = '0', type] = match;
    result.add(template.slice(done, match.index));
    done = match.index + whole.length;
    if (whole === '%%') {
      result.add('%');
      continue;
    }
    if (!type) throw new SqlError('22023', 'unterminated format() type specifier', { hint: PERCENT_HINT });
    if (widthPosition && !dollar) throw new SqlError('22023', 'width argument position must be ended by "$"');
    if (!'sIL'.includes(type))
      throw new SqlError('22023', `unrecognized format() type specifier "${type}"`, { hint: PERCENT_HINT });
    const width = star ? parseInt4(take(widthPosition) ?? '0') : readNumber(digits);
    const text = convert(type, take(position));
    checkSize(Math.abs(width));
    const padding = width === 0 ? '' : ' '.repeat(Math.max(Math.abs(width) - charLength(text), 0));
    result.add(minus || width < 0 ? text + padding : padding + text);
  }
  result.add(template.slice(done));
  return result.toString();
}
