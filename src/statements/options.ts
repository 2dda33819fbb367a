/** Reads the parenthesised options of COPY, EXPLAIN and VACUUM. */
import type { DefElem, Node } from '@pgsql/types';
import { SqlError } from '../types/errors.ts';

export function constantText(node: Node): string {
  if ('A_Const' in node) {
    const { sval, ival, fval, boolval } = node.A_Const;
    return boolval
      ? String(boolval.boolval ?? false)
      : sval
        ? (sval.sval ?? '')
        : (fval?.fval ?? String(ival?.ival ?? 0));
  }
  if ('String' in node) return node.String.sval ?? '';
  if ('Integer' in node) return String(node.Integer.ival ?? 0);
  if ('Float' in node) return node.Float.fval!;
  if ('Boolean' in node) return String(node.Boolean.boolval ?? false);
  throw new SqlError('42601', 'a single constant is needed here');
}

export function textOption({ defname, arg }: DefElem): string {
  if (!arg) throw new SqlError('42601', `${defname} requires a parameter`);
  return constantText(arg);
}

export function unknownOption(command: string, { defname, location }: DefElem): SqlError {
  return new SqlError('42601', `unrecognized ${command} option "${defname}"`, { location });
}
