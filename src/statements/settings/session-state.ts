/** Settings that stand for who the connection acts as, and for the modes of its transaction. */
import { isMemberOf } from '../../catalog/privileges.ts';
import type { Role } from '../../catalog/objects.ts';
import { SqlError } from '../../types/errors.ts';
import { choice, constant, flag, reported, text, type Setting, type SettingScope } from './kinds.ts';

function roleNamed(name: string, { catalog }: SettingScope): Role {
  const role = catalog.role(name);
  if (!role) throw new SqlError('22023', `role "${name}" does not exist`);
  return role;
}

function roleKept(oid: string | number, { catalog }: SettingScope): Role | undefined {
  return catalog.getAs('role', Number(oid));
}

export const SETTINGS_OF_ROLES = ['role', 'session_authorization'];

/** Roles are kept by OID, so that a renamed role stays the same one. */
export const IDENTITY_SETTINGS: Setting[] = [
  {
    ...reported(text('session_authorization', '', 'The role that session_user names.')),
    parse(name: string, scope: SettingScope): string {
      const { oid } = roleNamed(name, scope);
      if (oid === scope.role || roleKept(scope.role, scope)?.superuser) return String(oid);
      throw new SqlError('42501', `permission denied to set session authorization "${name}"`);
    },
    show: (oid, scope) => roleKept(oid, scope)?.name ?? '',
  },
  {
    ...text('role', 'none', 'The role whose privileges apply.'),
    parse(name: string, scope: SettingScope): string {
      if (name === 'none') return name;
      const { oid } = roleNamed(name, scope);
      const { catalog, database } = scope;
      const currentRole = Number(scope.value('session_authorization'));
      if (isMemberOf({ catalog, database, currentRole }, oid)) return String(oid);
      throw new SqlError('42501', `permission denied to set role "${name}"`);
    },
    show: (oid, scope) => roleKept(oid, scope)?.name ?? 'none',
  },
  {
    ...reported(constant(flag('is_superuser', 'off', 'Whether the current role is a superuser.'))),
    show: (_, scope) => (roleKept(currentRoleOf(scope), scope)?.superuser ? 'on' : 'off'),
  },
];

export function currentRoleOf(scope: Pick<SettingScope, 'value'>): number {
  const role = scope.value('role');
  return Number(role === 'none' ? scope.value('session_authorization') : role);
}

function isolation(name: string, description: string): Setting {
  const levels = ['serializable', 'repeatable read', 'read committed', 'read uncommitted'];
  const setting = choice(name, 'read committed', levels, description);
  const parse = (value: string, scope: SettingScope): string => {
    const level = setting.parse(value, scope);
    if (level !== 'serializable') return level;
    throw new SqlError('0A000', 'isolation level SERIALIZABLE is not supported', { hint: 'Use REPEATABLE READ.' });
  };
  return { ...setting, parse };
}

/** A mode that `refusal` may find it too late to change. */
function mode(setting: Setting, refusal: (to: string, use: SettingScope['transactionUse']) => string | false): Setting {
  const parse = (given: string, scope: SettingScope): string => {
    const value = setting.parse(given, scope);
    const message = value !== scope.value(setting.name) && refusal(value, scope.transactionUse);
    if (message) throw new SqlError('25001', message);
    return value;
  };
  return { ...setting, parse };
}

/** Each starts a transaction as its `default_` twin, and lasts only to the end of it. */
export const TRANSACTION_MODES: Setting[] = [
  mode(isolation('transaction_isolation', "The transaction's isolation level."), (_, { queried, nested }) =>
    queried
      ? 'SET TRANSACTION ISOLATION LEVEL must be called before any query'
      : nested && 'SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction',
  ),
  mode(
    flag('transaction_read_only', 'off', 'Whether the transaction may only read.'),
    (to, { queried, nested }) =>
      to === 'off' &&
      (nested
        ? 'cannot set transaction read-write mode inside a read-only transaction'
        : queried && 'transaction read-write mode must be set before any query'),
  ),
  mode(
    flag('transaction_deferrable', 'off', 'Matters only to SERIALIZABLE transactions.'),
    (_, { queried }) => queried && 'SET TRANSACTION [NOT] DEFERRABLE must be called before any query',
  ),
];

export const TRANSACTION_SETTINGS: Setting[] = [
  ...TRANSACTION_MODES,
  isolation('default_transaction_isolation', 'The isolation level of each new transaction.'),
  reported(flag('default_transaction_read_only', 'off', 'Whether each new transaction may only read.')),
  flag('default_transaction_deferrable', 'off', 'Matters only to SERIALIZABLE transactions.'),
];
