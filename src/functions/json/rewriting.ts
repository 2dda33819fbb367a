/** Functions that write a whole document out again. */
import { concatenated } from '../../types/json/jsonb.ts';
import { parseJson, type JsonBuilder } from '../../types/json/parse.ts';
import { STRING_PATTERN, unquote } from '../../types/json/scan.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

function withoutNulls(space: string): JsonBuilder<string> {
  const respell = (token: string): string => (token[0] === '"' ? JSON.stringify(unquote(token)) : token);
  return {
    scalar: respell,
    array: (items) => `[${concatenated(items, `,${space}`)}]`,
    object(members) {
      const kept = members.filter(([, value]) => value !== 'null');
      const parts = kept.map(([key, value]) => `${respell(key)}:${space}${value}`);
      return `{${concatenated(parts, `,${space}`)}}`;
    },
  };
}

const STRING_OR_PUNCTUATION = new RegExp(`${STRING_PATTERN}|, |[[\\]{}]`, 'g');

function pretty(jsonb: string): string {
  let depth = 0;
  const newLine = (): string => `\n${'    '.repeat(depth)}`;
  return jsonb.replace(STRING_OR_PUNCTUATION, (token, at: number) => {
    if (token[0] === '"') return token;
    if (token === ', ') return `,${newLine()}`;
    const opens = token === '[' || token === '{';
    depth += opens ? 1 : -1;
    if (!opens) return newLine() + token;
    return ']}'.includes(jsonb[at + 1]) ? token : token + newLine();
  });
}

export const rewritingFunctions: readonly ScalarFunction[] = [
  ...(['json', 'jsonb'] as const).map((type) => {
    const builder = withoutNulls(type === 'jsonb' ? ' ' : '');
    return defineScalar({
      name: `${type}_strip_nulls`,
      args: [type],
      returns: type,
      doc: 'Removes, at every depth, the keys whose value is null.',
      body: (json: string) => parseJson(json, builder),
    });
  }),
  defineScalar({ name: 'jsonb_pretty', args: ['jsonb'], returns: 'text', doc: 'The value, indented.', body: pretty }),
];
