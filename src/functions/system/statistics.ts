import { isSuperuser } from '../../catalog/privileges.ts';
import { SqlError } from '../../types/errors.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { ON_SESSION } from './define.ts';

export const statisticsFunctions: readonly FunctionDefinition[] = [
  defineScalar({
    ...ON_SESSION,
    strict: true,
    name: 'pg_stat_statements_reset',
    args: ['oid', 'oid', 'int8'],
    argNames: ['userid', 'dbid', 'queryid'],
    defaults: ['0', '0', '0'],
    returns: 'void',
    doc: 'Drops the matching rows of `pg_stat_statements` on this node; 0 matches all. For superusers.',
    bind:
      ({ context: { session } }) =>
      (role: number, database: number, id: bigint) => {
        if (!isSuperuser(session!))
          throw new SqlError('42501', 'permission denied for function pg_stat_statements_reset');
        session!.server.statistics.reset(role, database, id);
        return '';
      },
  }),
];
