import { qualifiedName } from '../../catalog/names.ts';
import { SqlError } from '../../types/errors.ts';
import type { SessionServices } from '../context.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

const COUNTER = { returns: 'int8', volatility: 'volatile' } as const;

async function reserveValues(session: SessionServices, calls: readonly [oid: number][]): Promise<void> {
  const counts = new Map<number, number>();
  for (const [oid] of calls) counts.set(oid, (counts.get(oid) ?? 0) + 1);
  for (const [oid, count] of counts) await session.reserveValues(oid, count);
}

export const sequenceFunctions: readonly FunctionDefinition[] = [
  defineSessionFunction(
    { ...COUNTER, name: 'nextval', ahead: reserveValues, args: ['regclass'], doc: 'Advances a sequence.' },
    (session) => (oid: number) => session.nextValue(oid),
  ),
  defineSessionFunction(
    { ...COUNTER, name: 'currval', args: ['regclass'], doc: 'What nextval last gave this connection for a sequence.' },
    (session) => (oid: number) => session.currentValue(oid),
  ),
  defineSessionFunction(
    { ...COUNTER, name: 'lastval', args: [], doc: 'What nextval last gave this connection.' },
    (session) => () => session.currentValue(),
  ),
  defineSessionFunction(
    {
      ...COUNTER,
      name: 'setval',
      args: ['regclass', 'int8', 'bool'],
      defaults: ['true'],
      doc: 'Moves a sequence to a value, which counts as used unless the last argument is false.',
    },
    (session) => (oid: number, value: bigint, called: boolean) => {
      session.setValue(oid, value, called);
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
