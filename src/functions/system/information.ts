/** Facts about values and about the server that need no catalog. */
import { KEYWORDS, type KeywordCategory } from '../../types/keywords.ts';
import { oidOf } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

export const UTF8_ENCODING = 6;

const CATEGORY_NAMES: Readonly<Record<KeywordCategory, string>> = {
  U: 'unreserved',
  C: 'unreserved (cannot be function or type name)',
  T: 'reserved (can be function or type name)',
  R: 'reserved',
};

const LABELS_NEEDING_AS = new Set(
  `array as char character create day except fetch filter for from grant group having hour intersect into isnull limit
  minute month notnull offset on order over overlaps precision returning second to union varying where window with
  within without year`.split(/\s+/),
);

function keywordRows(): Value[] {
  return [...KEYWORDS.keys()].sort().map((word) => {
    const category = KEYWORDS.get(word)!;
    const isBare = !LABELS_NEEDING_AS.has(word);
    return [word, category, isBare, CATEGORY_NAMES[category], isBare ? 'can be bare label' : 'requires AS'];
  });
}

export const informationFunctions: readonly FunctionDefinition[] = [
  defineScalar({
    name: 'pg_typeof',
    args: ['any'],
    returns: 'regtype',
    strict: false,
    volatility: 'stable',
    doc: 'The type of a value.',
    bind:
      ({ argTypes }) =>
      () =>
        oidOf(argTypes[0]),
  }),
  defineScalar({
    name: 'pg_encoding_to_char',
    args: ['int4'],
    returns: 'name',
    doc: 'The name of an encoding. Every database is in UTF8.',
    body: (encoding: number) => (encoding === UTF8_ENCODING ? 'UTF8' : ''),
  }),
  defineScalar({
    name: 'pg_char_to_encoding',
    args: ['name'],
    returns: 'int4',
    doc: 'The number of an encoding. Every database is in UTF8.',
    body: (name: string) => (/^(utf-?8|unicode)$/i.test(name) ? UTF8_ENCODING : -1),
  }),
  ...[
    ['getdatabaseencoding', 'server_encoding'],
    ['pg_client_encoding', 'client_encoding'],
  ].map(([name, setting]) =>
    defineSessionFunction(
      { name, args: [], returns: 'name', doc: `The setting ${setting}.` },
      (session) => () => session.getSetting(setting)!,
    ),
  ),
  defineScalar({
    name: 'pg_tablespace_location',
    args: ['oid'],
    returns: 'text',
    doc: 'Empty, as it is for the built-in tablespaces.',
    body: () => '',
  }),
  defineScalar({
    name: 'pg_stat_get_numscans',
    args: ['oid'],
    returns: 'int8',
    doc: 'NULL, as in the statistics views: scans are not counted.',
    body: () => null,
  }),
  defineSet({
    name: 'pg_get_keywords',
    args: [],
    returns: 'record',
    columns: [
      { name: 'word', type: 'text' },
      { name: 'catcode', type: 'char' },
      { name: 'barelabel', type: 'bool' },
      { name: 'catdesc', type: 'text' },
      { name: 'baredesc', type: 'text' },
    ],
    doc: 'The keywords of SQL.',
    body: keywordRows,
  }),
  defineSet({
    name: 'pg_options_to_table',
    args: ['text[]'],
    returns: 'record',
    columns: [
      { name: 'option_name', type: 'text' },
      { name: 'option_value', type: 'text' },
    ],
    doc: "A row for each 'name=value' in an array.",
    body: ({ items }: SqlArray) =>
      items.flatMap((item) => {
        if (item === null) return [];
        const [, name, value = null] = /^([^=]*)(?:=(.*))?$/s.exec(item as string)!;
        return [[name, value]];
      }),
  }),
];
