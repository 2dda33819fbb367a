/** Settings whose values have a syntax of their own. */
import { canonicalZoneName } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { splitNames } from '../../types/identifiers.ts';
import { invalidValue, text, type Setting } from './kinds.ts';

const OTHER_ENCODINGS =
  /^(latin\d+|win(dows)?\d*|iso8859\d+|euc\w+|koi8[ru]?|s(hift)?jis\d*|big5|gbk|gb18030|uhc|johab)$/;

export const clientEncoding: Setting = {
  ...text('client_encoding', 'UTF8', "The encoding of the client's text."),
  parse(value) {
    const name = value.toLowerCase().replace(/[^a-z\d]/g, '');
    if (name === 'utf8' || name === 'unicode') return 'UTF8';
    // This one asks for bytes to pass unconverted.
    if (name === 'sqlascii') return 'SQL_ASCII';
    if (!OTHER_ENCODINGS.test(name)) throw invalidValue('client_encoding', value);
    throw new SqlError('0A000', `client encoding "${value}" is not supported`, { hint: 'Use UTF8.' });
  },
};

const DATE_STYLES = { ISO: /^iso$/, SQL: /^sql$/, Postgres: /^postgres/, German: /^german$/ };
const DATE_ORDERS = { YMD: /^ymd$/, DMY: /^(dmy$|euro)/, MDY: /^(mdy$|us$|noneuro)/ };

export const dateStyle: Setting = {
  ...text('DateStyle', 'ISO, MDY', 'How dates are printed, and the order of their fields.'),
  list: 'words',
  parse(value, scope) {
    const refuse = (detail: string): never => {
      throw invalidValue('DateStyle', value, { detail });
    };
    const words = splitNames(value) ?? refuse('List syntax is invalid.');
    const known = [/^default$/, ...Object.values(DATE_STYLES), ...Object.values(DATE_ORDERS)];
    const unknown = words.find((word) => !known.some((pattern) => pattern.test(word.toLowerCase())));
    if (unknown !== undefined) refuse(`Unrecognized key word: "${unknown}".`);

    const [style, order] = [DATE_STYLES, DATE_ORDERS].map((patterns) => {
      const named = Object.entries(patterns).filter(([, pattern]) => words.some((w) => pattern.test(w.toLowerCase())));
      return named.length > 1 ? refuse('Conflicting "datestyle" specifications.') : named.at(0)?.[0];
    });
    const [oldStyle, oldOrder] = (words.includes('default') ? dateStyle.initial : scope.value('datestyle')).split(', ');
    return `${style ?? oldStyle}, ${order ?? (style === 'German' ? 'DMY' : oldOrder)}`;
  },
};

export const timeZone: Setting = {
  ...text('TimeZone', 'UTC', 'The zone in which timestamps are read and printed.'),
  parse(value) {
    const name = canonicalZoneName(value);
    if (name === undefined) throw invalidValue('TimeZone', value);
    return name;
  },
};

export const searchPath: Setting = {
  ...text('search_path', '"$user", public', 'The schemas in which unqualified names are looked up.'),
  list: 'names',
  parse(value) {
    if (!splitNames(value)) throw invalidValue('search_path', value, { detail: 'List syntax is invalid.' });
    return value;
  },
};
