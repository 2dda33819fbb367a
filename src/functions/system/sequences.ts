import { qualifiedName } from '../../catalog/names.ts';
import { SqlError } from '../../types/errors.ts';
import { fixedVector } from '../../types/vector.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineEffect, defineSessionFunction } from './define.ts';

export const sequenceFunctions: readonly FunctionDefinition[] = [
  defineEffect(
    {
      name: 'nextval',
      args: ['regclass'],
      returns: 'int8',
      inBulk: async (session, count, oid: number) => fixedVector(await session.nextValues(oid, count)),
      doc: 'Advances a sequence.',
    },
    (session) => async (oid: number) => (await session.nextValues(oid, 1))[0],
  ),
  defineEffect(
    {
      name: 'currval',
      args: ['regclass'],
      returns: 'int8',
      doc: 'What nextval last gave this connection for a sequence.',
    },
    (session) => (oid: number) => session.currentValue(oid),
  ),
  defineEffect(
    { name: 'lastval', args: [], returns: 'int8', doc: 'What nextval last gave this connection.' },
    (session) => () => session.currentValue(),
  ),
  defineEffect(
    {
      name: 'setval',
      args: ['regclass', 'int8', 'bool'],
      defaults: ['true'],
      returns: 'int8',
      doc: 'Moves a sequence to a value, which counts as used unless the last argument is false.',
    },
    (session) => async (oid: number, value: bigint, called: boolean) => {
      await session.setValue(oid, value, called);
      return value;
    },
  ),
  defineSessionFunction(
    {
      name: 'pg_get_serial_sequence',
      args: ['text', 'text'],
      returns: 'text',
      doc: 'The name of the sequence that a column owns.',
    },
    (session, { objects }) =>
      (tableName: string, columnName: string) => {
        const table = session.catalog.relationByOid(objects!.oidOf('regclass', tableName));
        if (table?.kind !== 'table') return null;
        const column = table.columns.find(({ name }) => name === columnName);
        if (!column) throw new SqlError('42703', `column "${columnName}" of relation "${table.name}" does not exist`);
        const sequence = session.catalog
          .all('sequence')
          .find(({ ownedBy }) => ownedBy?.table === table.oid && ownedBy.column === column.id);
        return sequence ? qualifiedName(session.catalog, sequence) : null;
      },
  ),
];
