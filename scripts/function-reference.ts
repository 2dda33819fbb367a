// Writes docs/functions.md from the function registry: npm run docs
import fs from 'node:fs';
import prettier from 'prettier';
import { CHAPTERS } from '../src/functions/registry.ts';

export const REFERENCE = 'docs/functions.md';

const INTRODUCTION = `# Functions and operators

Generated from the function registry by \`npm run docs\`. Comparisons, \`CASE\`, \`COALESCE\`, \`NULLIF\`, \`GREATEST\` and
\`LEAST\` are syntax, and work on every type that PostgreSQL allows. Brackets mark arguments that have a default.`;

function signatureOf({ args, defaults = [], variadic, returns, kind, columns }) {
  const shown = args.map((type, at) => (at >= args.length - defaults.length ? `[${type}]` : type));
  const result = columns?.length > 1 ? `(${columns.map(({ name }) => name).join(', ')})` : returns;
  return `\`(${shown.join(', ')}${variadic ? ', ...' : ''}) → ${kind === 'set' ? 'setof ' : ''}${result}\``;
}

/** Overloads that share a description share an entry. */
function entriesOf(definitions) {
  const entries = new Map();
  for (const definition of definitions.toSorted((a, b) => Number(a.name > b.name) - Number(a.name < b.name))) {
    const name = `\`${definition.schema ? `${definition.schema}.` : ''}${definition.name}\``;
    const head = `- **${name}** ${definition.doc}`;
    entries.set(head, [...(entries.get(head) ?? []), signatureOf(definition)]);
  }
  return [...entries].map(([head, signatures]) => `${head} ${signatures.join(', ')}`);
}

export function functionReference() {
  const chapters = Object.entries(CHAPTERS).map(
    ([title, definitions]) => `## ${title}\n\n${entriesOf(definitions).join('\n')}`,
  );
  return prettier.format([INTRODUCTION, ...chapters].join('\n\n'), { parser: 'markdown' });
}

if (process.argv[1] === import.meta.filename) fs.writeFileSync(REFERENCE, await functionReference());
