/** What `varve backup` calls. They are for superusers, and none takes a path on the server. */
import { SqlError } from '../../types/errors.ts';
import { sqlArray } from '../../types/value.ts';
import { defineSet, type FunctionDefinition } from '../definition.ts';
import { defineEffect, defineSessionFunction } from './define.ts';

const COMMON = { schema: 'varve', volatility: 'volatile' } as const;
const MAX_READ_BYTES = 2 ** 24;

export const backupFunctions: readonly FunctionDefinition[] = [
  defineEffect(
    {
      ...COMMON,
      name: 'backup_start',
      args: [],
      returns: 'void',
      doc: 'Takes a snapshot of all databases, whose files are kept until the connection ends.',
    },
    (session) => async () => {
      await session.server.backup().start(false);
      return '';
    },
  ),
  defineEffect(
    {
      ...COMMON,
      name: 'backup_follow',
      args: [],
      returns: 'float8',
      doc: 'Like `backup_start`, but also keeps the commits after the snapshot. Gives its time, in milliseconds since 1970.',
    },
    (session) => () => session.server.backup().start(true),
  ),
  defineEffect(
    {
      ...COMMON,
      name: 'backup_advance',
      args: [],
      returns: 'float8[]',
      doc: 'Makes `backup_files` the files of the commits since the last call, and gives the time of each commit.',
    },
    (session) => () => sqlArray([...session.server.backup().advance()]),
  ),
  defineSet({
    ...COMMON,
    name: 'backup_files',
    args: [],
    returns: 'record',
    columns: [
      { name: 'path', type: 'text' },
      { name: 'version', type: 'text' },
      { name: 'bytes', type: 'int8' },
    ],
    needsSession: true,
    doc: 'The files of a data folder that holds the snapshot of `backup_start`.',
    bind:
      ({ context }) =>
      () => {
        const files = context.session!.server.backup().files();
        return files.map(({ path, version, bytes }) => [path, version, BigInt(bytes)]);
      },
  }),
  defineEffect(
    {
      ...COMMON,
      name: 'backup_open',
      args: ['text'],
      returns: 'void',
      doc: 'Verifies one of `backup_files`, and makes it the file that `backup_read` reads.',
    },
    (session) => async (path: string) => {
      await session.server.backup().open(path);
      return '';
    },
  ),
  defineSessionFunction(
    {
      ...COMMON,
      name: 'backup_read',
      args: ['int8', 'int4'],
      returns: 'bytea',
      doc: "Up to so many bytes of the backup's open file, from an offset.",
    },
    (session) => (offset: bigint, length: number) => {
      const contents = session.server.backup().opened();
      if (offset < 0n || length < 0 || length > MAX_READ_BYTES)
        throw new SqlError('22023', `a read takes an offset from 0, and a length from 0 to ${MAX_READ_BYTES}`);
      return contents.subarray(Number(offset), Number(offset) + length);
    },
  ),
];
