/** RAISE and GET DIAGNOSTICS. */
import type { Notice } from '../../statements/context.ts';
import { SqlError, type ErrorFields } from '../../types/errors.ts';
import { codesNamed, isSqlState } from './conditions.ts';
import type { Store } from './store.ts';
import type { Raise } from './syntax.ts';

const DEFAULT_CODES: Partial<Record<Raise['level'], string>> = { exception: 'P0001', warning: '01000' };

const FIELDS_BY_ITEM: Readonly<Record<string, Exclude<keyof ErrorFields, 'location'>>> = {
  pg_exception_detail: 'detail',
  pg_exception_hint: 'hint',
  pg_exception_context: 'where',
  column_name: 'column',
  constraint_name: 'constraint',
  pg_datatype_name: 'dataType',
  table_name: 'table',
  schema_name: 'schema',
};

async function formatted({ format, args }: Raise, store: Store): Promise<string | undefined> {
  const texts: string[] = [];
  for (const arg of args) texts.push((await store.text(arg)) ?? '<NULL>');
  return format?.replace(/%%?/g, (place) => (place === '%%' ? '%' : texts.shift()!));
}

/** Sends a notice, or throws. */
export async function raise(action: Raise, store: Store, where: () => string): Promise<void> {
  const { level, condition } = action;
  const given: Partial<Record<string, string>> = { message: await formatted(action, store), errcode: condition?.name };
  for (const [name, expression] of action.options) {
    const text = await store.text(expression);
    if (text === null) throw new SqlError('22004', 'RAISE statement option cannot be null');
    if (given[name] !== undefined) throw new SqlError('42601', `RAISE option already specified: ${name.toUpperCase()}`);
    given[name] = text;
  }
  const { errcode, message: text, datatype: dataType, ...fields } = given;
  const named = errcode === undefined || isSqlState(errcode) ? errcode : codesNamed(errcode)[0];
  const code = (named === '00000' ? undefined : named) ?? DEFAULT_CODES[level] ?? '00000';
  const message = text ?? errcode ?? code;
  if (level === 'exception') throw new SqlError(code, message, { ...fields, dataType });
  const severity = level.toUpperCase() as Notice['severity'];
  store.site.caller.notice({ ...fields, dataType, severity, code, message, where: where() });
}

export function stackedItem(error: SqlError, item: string): string {
  if (item === 'returned_sqlstate') return error.code;
  return item === 'message_text' ? error.message : (error.fields[FIELDS_BY_ITEM[item]] ?? '');
}
