/** The SET and RESET of ALTER ROLE and ALTER DATABASE. */
import type { VariableSetStmt } from '@pgsql/types';
import { isSuperuser } from '../catalog/privileges.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { SETTINGS } from '../statements/settings/definitions.ts';
import { unknownSetting } from '../statements/settings/settings.ts';
import type { StatementContext } from '../statements/context.ts';
import { settingText } from '../statements/set.ts';

type Stored = Readonly<Record<string, string>>;

export function changedSettings(context: StatementContext, stored: Stored, statement: VariableSetStmt): Stored {
  const { kind, name = '', args = [] } = statement;
  const { session } = context;
  // A role must not shed the limits that a superuser has put on it.
  const mayReset = (key: string): boolean =>
    isSuperuser(session) || SETTINGS.get(key.toLowerCase())?.context !== 'superuser';
  const without = (test: (key: string) => boolean): Stored =>
    Object.fromEntries(Object.entries(stored).filter(([key]) => !test(key)));

  if (kind === 'VAR_SET_MULTI') throw unsupported(`storing SET ${name}`);
  if (kind === 'VAR_RESET_ALL') return without(mayReset);
  if (kind === 'VAR_RESET' || kind === 'VAR_SET_DEFAULT') {
    if (!mayReset(name)) throw new SqlError('42501', `permission denied to set parameter "${name}"`);
    return without((key) => key.toLowerCase() === name.toLowerCase());
  }
  const text = kind === 'VAR_SET_CURRENT' ? session.getSetting(name) : settingText(name, args);
  if (text === undefined) throw unknownSetting(name);
  const checked = context.settings.check(name, text);
  return { ...stored, [checked.name]: checked.value };
}
