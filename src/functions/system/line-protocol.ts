import { defineSet, type FunctionDefinition } from '../definition.ts';
import { ON_SESSION } from './define.ts';

export const lineProtocolFunctions: readonly FunctionDefinition[] = [
  defineSet({
    ...ON_SESSION,
    strict: true,
    name: 'write_line_protocol',
    args: ['bytea', 'text'],
    argNames: ['lines', 'time_unit'],
    defaults: ['ns'],
    returns: 'record',
    columns: [
      { name: 'line', type: 'int4' },
      { name: 'reason', type: 'text' },
    ],
    doc: "Writes InfluxDB's line protocol in the current transaction, and lists the lines that became dead letters.",
    bind:
      ({ context: { session } }) =>
      async (lines: Uint8Array, unit: string) =>
        (await session!.server.writeLines(lines, unit)).map(({ number, reason }) => [number, reason]),
  }),
];
