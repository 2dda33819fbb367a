/** Listing, dropping and compressing chunks. See catalog/time-axis.ts for what a chunk is here. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { requirePrivilege } from '../../catalog/privileges.ts';
import { isIntegerType, placeOf, wholeChunks, type TimeAxis, type TimeSpan } from '../../catalog/time-axis.ts';
import { addToTimestamptz, negateInterval } from '../../types/datetime/interval.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { textParser } from '../../types/forms.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { castBody } from '../casts.ts';
import type { Chunk, FunctionContext } from '../context.ts';
import type { FunctionDefinition } from '../definition.ts';
import { CHUNK_SCHEMA, chunkByOid, chunkName, chunkOid } from './chunk-names.ts';
import { defineRows, defineValue, ownRelation, refuseGiven, relationOf, type Call, type Parameter } from './define.ts';

/** Gives the argument's place on the axis. An interval counts back from now. */
function timeArgument(axis: TimeAxis, value: Value, type: SqlType, context: FunctionContext): bigint | null {
  if (value === null) return null;
  const wanted = T[axis.type.name as 'timestamp'];
  const isInteger = isIntegerType(wanted);
  if (type.name === 'text' || type.name === 'unknown')
    return BigInt(textParser(isInteger ? T.int8 : wanted, context)(value as string) as bigint);
  if (isInteger && isIntegerType(type)) return BigInt(value as bigint);
  if (axis.day === undefined || !['interval', 'date', 'timestamp', 'timestamptz'].includes(type.name)) {
    const hint = isInteger ? "Give an integer, or set the table's time_unit." : 'Give a time or an interval.';
    throw new SqlError('22023', `invalid time argument type "${typeName(type)}"`, { hint });
  }
  if (type.name === 'interval') {
    const instant = addToTimestamptz(context.now, negateInterval(value as Interval), sessionZone(context));
    return timeArgument(axis, instant, T.timestamptz, context);
  }
  const target = isInteger ? T.timestamptz : wanted;
  const time = BigInt((type.name === target.name ? value : castBody(type, target, true, context)(value)) as bigint);
  return isInteger ? placeOf(axis, time) : time;
}

function spanOf(call: Call, relation: Table | RollupView, action: string): TimeSpan {
  const { given, types, context, hypertables } = call;
  const axis = hypertables.axisOf(relation);
  refuseGiven(call, 'created_before', 'created_after');
  const [before, from] = ['older_than', 'newer_than'].map((name) =>
    timeArgument(axis, given[name], types[name], context),
  );
  const isUnbounded = before === null && from === null && action === 'dropping';
  if (isUnbounded || (before !== null && from !== null && from >= before)) {
    const hint = 'Give older_than or newer_than. With both, older_than must be the later time.';
    throw new SqlError('22023', `invalid time range for ${action} chunks`, { hint });
  }
  return wholeChunks(axis, from, before);
}

/** Its chunks tell when a relation has rows, so only its readers may see them. */
export function readableRelation(call: Call, oid: Value): Table | RollupView {
  const relation = relationOf(call, oid);
  requirePrivilege(call.session, relation, 'SELECT');
  return relation;
}

async function ownChunk(call: Call, oid: Value): Promise<{ relation: Table | RollupView; chunk: Chunk }> {
  const address = oid === null ? undefined : chunkByOid(oid as number);
  if (address) {
    const relation = ownRelation(call, address.relation);
    const width = call.hypertables.axisOf(relation).chunk;
    const low = address.number * width;
    const [chunk] = await call.hypertables.chunks(relation, { low, high: low + width - 1n });
    if (chunk) return { relation, chunk };
  }
  throw new SqlError('42704', 'chunk not found', { hint: 'show_chunks lists the chunks of a table.' });
}

function compressing(name: string, chunk: string, flag: string, returns: 'regclass' | 'void'): FunctionDefinition {
  const parameters: Parameter[] = [
    [chunk, 'regclass'],
    [flag, 'bool', 'true'],
    ['recompress', 'bool', 'false'],
  ];
  const doc = "Writes the table's fresh rows to compressed segments now, if the chunk has any.";
  return defineValue({ name, parameters, returns, doc }, async (call) => {
    const found = await ownChunk(call, call.given[chunk]);
    if (!found.chunk.isCompressed || call.given.recompress) await call.hypertables.compress(found.relation);
    return returns === 'void' ? undefined : call.given[chunk];
  });
}

function decompressing(name: string, chunk: string, flag: string, returns: 'regclass' | 'void'): FunctionDefinition {
  const parameters: Parameter[] = [
    [chunk, 'regclass'],
    [flag, 'bool', 'true'],
  ];
  const doc = 'Leaves the chunk compressed, and says so. Its rows can be changed all the same.';
  return defineValue({ name, parameters, returns, doc }, async (call) => {
    const found = await ownChunk(call, call.given[chunk]);
    call.session.notice(
      `chunk "${chunkName(found.chunk)}" stays as it is: compressed rows can be changed like any others`,
    );
    return returns === 'void' ? undefined : call.given[chunk];
  });
}

const RANGE: readonly Parameter[] = [
  ['relation', 'regclass'],
  ['older_than', 'any', null],
  ['newer_than', 'any', null],
];
const CREATION: readonly Parameter[] = [
  ['created_before', 'any', null],
  ['created_after', 'any', null],
];

export const chunkFunctions: readonly FunctionDefinition[] = [
  defineRows(
    {
      name: 'show_chunks',
      parameters: [...RANGE, ...CREATION],
      returns: 'regclass',
      doc: 'The chunks that have rows, wholly before `older_than` and after `newer_than`. A chunk is a UTC day.',
    },
    async (call) => {
      const relation = readableRelation(call, call.given.relation);
      const chunks = await call.hypertables.chunks(relation, spanOf(call, relation, 'showing'));
      return chunks.map((chunk) => ({ value: chunkOid(chunk) }));
    },
  ),
  defineRows(
    {
      name: 'drop_chunks',
      parameters: [...RANGE, ['verbose', 'bool', 'false'], ...CREATION],
      returns: 'text',
      doc: 'Drops the rows of the chunks that show_chunks gives for the same times, and names those chunks.',
    },
    async (call) => {
      const relation = ownRelation(call, call.given.relation);
      if (relation.kind === 'view') refuseGiven(call, 'newer_than');
      const span = spanOf(call, relation, 'dropping');
      const chunks = await call.hypertables.chunks(relation, span);
      const names = chunks.map((chunk) => `${CHUNK_SCHEMA}.${chunkName(chunk)}`);
      if (call.given.verbose) for (const name of names) call.session.notice(`dropping chunk ${name}`);
      await call.hypertables.drop(relation, span);
      return names.map((value) => ({ value }));
    },
  ),
  compressing('compress_chunk', 'uncompressed_chunk', 'if_not_compressed', 'regclass'),
  compressing('recompress_chunk', 'chunk', 'if_not_compressed', 'void'),
  compressing('convert_to_columnstore', 'chunk', 'if_not_columnstore', 'void'),
  decompressing('decompress_chunk', 'uncompressed_chunk', 'if_compressed', 'regclass'),
  decompressing('convert_to_rowstore', 'chunk', 'if_columnstore', 'void'),
];
