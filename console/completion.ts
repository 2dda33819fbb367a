/** What the editor offers as the user types: keywords, functions, tables and columns. */
import { ifNotIn, type Completion, type CompletionSource } from '@codemirror/autocomplete';
import { PostgreSQL, schemaCompletionSource, type SQLNamespace } from '@codemirror/lang-sql';
import type { Relation } from './schema.ts';

const NO_NAMES = ['String', 'LineComment', 'BlockComment', 'QuotedIdentifier', 'CompositeIdentifier'];
const WORD = /[\p{L}_][\p{L}\p{N}_$]*/u;
const WHOLE_WORD = new RegExp(`^${WORD.source}$`, 'u');

/** Of the words that start with what was typed, these come first, in this order. */
const COMMON = `select from where group order by limit join insert into values update delete create table and as on
  having distinct between interval with left union case when then else end not null desc explain set`.split(/\s+/);
const BOOSTS = { common: 99, column: 40, function: 20, keyword: -20 };

/** A label in lower case matches as well as a name does. */
function keyword(label: string): Completion {
  const boost = COMMON.includes(label) ? BOOSTS.common - COMMON.indexOf(label) : BOOSTS.keyword;
  return { label, displayLabel: label.toUpperCase(), apply: label.toUpperCase(), boost };
}

/** The library reads a dot in a key as a separator. */
function namespaceOf(relations: readonly Relation[]): SQLNamespace {
  const escaped = (name: string): string => name.replaceAll('.', '\\.');
  const schemas: Record<string, Record<string, Completion[]>> = Object.create(null);
  for (const columns of relations) {
    const tables = (schemas[escaped(columns[0].schema)] ??= Object.create(null));
    tables[escaped(columns[0].relation)] = columns.map(({ name, quoted }) => ({ label: name, apply: quoted }));
  }
  return schemas;
}

/** Columns are offered by themselves too, since a query names them before its table. */
export function completions(relations: readonly Relation[], functions: readonly string[]): CompletionSource[] {
  const { keywords = '', types = '' } = PostgreSQL.spec;
  const columns = relations.flat().filter(({ schema }) => schema !== 'varve');
  const ranked: Completion[] = [
    ...`${keywords} ${types}`.split(' ').map(keyword),
    ...functions.map((label) => ({ label, boost: BOOSTS.function })),
    ...columns.map(({ name, quoted }) => ({ label: name, apply: quoted, boost: BOOSTS.column })),
    ...COMMON.map(keyword),
  ];
  const options = [...new Map(ranked.map((option) => [option.label, option])).values()];
  const words: CompletionSource = (context) => {
    const word = context.matchBefore(WORD);
    if (context.state.sliceDoc((word?.from ?? context.pos) - 1, word?.from ?? context.pos) === '.') return null;
    return word || context.explicit ? { from: word?.from ?? context.pos, options, validFor: WHOLE_WORD } : null;
  };
  const schema = namespaceOf(relations);
  return [ifNotIn(NO_NAMES, words), schemaCompletionSource({ dialect: PostgreSQL, schema, defaultSchema: 'public' })];
}
