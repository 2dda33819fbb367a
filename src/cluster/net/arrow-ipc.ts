/**
 * Batches as they travel to and from fragments: each is an Arrow IPC stream with one record batch. The library makes
 * and reads only the messages' metadata, since its tables cost two more copies and several times as long.
 */
import * as arrow from 'apache-arrow';
import { BufferRegion, DictionaryBatch, FieldNode, Message, RecordBatch } from 'apache-arrow/ipc/metadata/message';
import { packBits, unpackBits } from '../../storage/parquet/bits.ts';
import type { DecimalVector } from '../../types/decimal-vector.ts';
import { sharedArray } from '../../types/shared.ts';
import {
  asBuffer,
  bytesVector,
  dictionaryVector,
  fixedVector,
  type Batch,
  type BoxedVector,
  type BytesVector,
  type FixedArray,
  type Vector,
} from '../../types/vector.ts';

/** What a batch has besides its columns stays as it is. */
export type Packed<Rows extends Batch> = Omit<Rows, 'columns'> & {
  /** The result is in parts, most of which are views of the batch's own memory. */
  readonly stream: readonly FixedArray[];
  /** Columns that Arrow has no form for travel beside the stream, which has a column of NULLs in the place of each. */
  readonly boxed: readonly Beside[];
};

type Beside = BoxedVector | DecimalVector;

function travelsBeside(vector: Vector): vector is Beside {
  return vector.kind === 'boxed' || vector.kind === 'decimal';
}

const ARRAYS = { Uint8: Uint8Array, Int32: Int32Array, Int64: BigInt64Array, Float64: Float64Array } as const;
type Shape = keyof typeof ARRAYS | 'Binary' | 'Dictionary' | 'Null';

const SHAPES = { bytes: 'Binary', dictionary: 'Dictionary', boxed: 'Null', decimal: 'Null' } as const;
const CONTINUATION = -1;
const PREFIX_BYTES = 8;
const END_OF_STREAM = Int32Array.of(CONTINUATION, 0);
const NO_BYTES = new Uint8Array(0);
const MOST_SCHEMAS = 1000;

/** Schemas repeat, and are the larger part of the work on a small batch. */
const schemasByShapes = new Map<string, Uint8Array>();
const shapesBySchema = new Map<string, Shape[]>();

function remembered<Made>(known: Map<string, Made>, key: string, make: () => Made): Made {
  if (known.size > MOST_SCHEMAS) known.clear();
  if (!known.has(key)) known.set(key, make());
  return known.get(key)!;
}

function padded(length: number): number {
  return Math.ceil(length / 8) * 8;
}

function shapeOf(vector: Vector): Shape {
  if (vector.kind !== 'fixed') return SHAPES[vector.kind];
  return (Object.keys(ARRAYS) as (keyof typeof ARRAYS)[]).find((name) => vector.values instanceof ARRAYS[name])!;
}

function framed(message: Message): Uint8Array {
  const metadata = Message.encode(message);
  const frame = new Uint8Array(PREFIX_BYTES + padded(metadata.length));
  new Int32Array(frame.buffer).set([CONTINUATION, frame.length - PREFIX_BYTES]);
  frame.set(metadata, PREFIX_BYTES);
  return frame;
}

/** A field is named for its shape, and a dictionary's id is its column's position. */
function schemaFor(shapes: readonly Shape[]): Uint8Array {
  const fields = shapes.map((shape, at) => {
    const type =
      shape === 'Dictionary' ? new arrow.Dictionary(new arrow.Binary(), new arrow.Int32(), at) : new arrow[shape]();
    return new arrow.Field<arrow.DataType>(shape, type, true);
  });
  return framed(Message.from(new arrow.Schema(fields)));
}

function buffersOf(vector: Vector): FixedArray[] {
  if (travelsBeside(vector)) return [];
  const validity = vector.nulls ? packBits(vector.nulls, false) : NO_BYTES;
  if (vector.kind !== 'bytes') return [validity, vector.kind === 'fixed' ? vector.values : vector.codes];
  const { offsets, data, length } = vector;
  const first = offsets[0];
  return [validity, first === 0 ? offsets : offsets.map((at) => at - first), data.subarray(first, offsets[length])];
}

function nullCount(vector: Vector): number {
  const { length, nulls } = vector;
  if (travelsBeside(vector)) return length;
  let count = 0;
  for (let row = 0; nulls && row < length; row++) count += nulls[row];
  return count;
}

function messageFor({ length, columns }: Batch, dictionary?: number): FixedArray[] {
  const buffers = columns.flatMap(buffersOf);
  let size = 0;
  const regions = buffers.map(
    ({ byteLength }) => new BufferRegion((size += padded(byteLength)) - padded(byteLength), byteLength),
  );
  const nodes = columns.map((column) => new FieldNode(length, nullCount(column)));
  const rows = new RecordBatch(length, nodes, regions, null);
  const header = dictionary === undefined ? rows : new DictionaryBatch(rows, dictionary);
  return [framed(Message.from(header, size)), ...buffers.filter(({ length }) => length > 0)];
}

export function pack<Rows extends Batch>({ columns, ...rest }: Rows): Packed<Rows> {
  const shapes = columns.map(shapeOf);
  const schema = remembered(schemasByShapes, shapes.join(), () => schemaFor(shapes));
  const dictionaries = columns.flatMap((column, at) =>
    column.kind === 'dictionary'
      ? messageFor({ length: column.dictionary.length, columns: [column.dictionary] }, at)
      : [],
  );
  const stream = [schema, ...dictionaries, ...messageFor({ length: rest.length, columns }), END_OF_STREAM];
  return { ...rest, stream, boxed: columns.filter(travelsBeside) };
}

/** The parts with their padding, in memory that workers can share. */
export function joined(parts: readonly FixedArray[]): Uint8Array {
  const stream = sharedArray<Uint8Array>(
    Uint8Array,
    parts.reduce((sum, { byteLength }) => sum + padded(byteLength), 0),
  );
  let at = 0;
  for (const { buffer, byteOffset, byteLength } of parts) {
    stream.set(new Uint8Array(buffer, byteOffset, byteLength), at);
    at += padded(byteLength);
  }
  return stream;
}

/** Its vectors are views of the stream. */
class StreamReader {
  private at = 0;
  private readonly dictionaries = new Map<number, BytesVector>();

  constructor(
    private readonly stream: Uint8Array,
    private readonly boxed: Beside[],
  ) {}

  columns(): Vector[] {
    const schema = this.metadata();
    const shapes = remembered(shapesBySchema, schema.toString('latin1'), () =>
      (Message.decode(schema).header() as arrow.Schema).fields.map(({ name }) => name as Shape),
    );
    for (;;) {
      const message = Message.decode(this.metadata());
      if (!message.isDictionaryBatch()) return this.vectors(message.header() as RecordBatch, shapes);
      const { id, data } = message.header();
      this.dictionaries.set(id, this.vectors(data, ['Binary'])[0] as BytesVector);
      this.at += message.bodyLength;
    }
  }

  private metadata(): Buffer {
    const rest = asBuffer(this.stream.subarray(this.at));
    const end = PREFIX_BYTES + rest.readInt32LE(4);
    this.at += end;
    return rest.subarray(PREFIX_BYTES, end);
  }

  private vectors({ nodes, buffers }: RecordBatch, shapes: readonly Shape[]): Vector[] {
    let next = 0;
    const view = <Name extends keyof typeof ARRAYS>(name: Name): InstanceType<(typeof ARRAYS)[Name]> => {
      const [Class, { offset, length }] = [ARRAYS[name] as Uint8ArrayConstructor, buffers[next++]];
      return new Class(this.stream.buffer, this.at + offset, length / Class.BYTES_PER_ELEMENT) as never;
    };
    return shapes.map((shape, at) => {
      if (shape === 'Null') return this.boxed.shift()!;
      const validity = view('Uint8');
      const nulls = nodes[at].nullCount > 0 ? unpackBits(validity, nodes[at].length, 1) : null;
      if (shape === 'Binary') return bytesVector(view('Int32'), view('Uint8'), nulls);
      if (shape === 'Dictionary') return dictionaryVector(view('Int32'), this.dictionaries.get(at)!, nulls);
      return fixedVector(view(shape), nulls);
    });
  }
}

export function unpack<Rows extends Batch>({ stream, boxed, ...rest }: Packed<Rows>): Rows {
  return { ...rest, columns: new StreamReader(joined(stream), [...boxed]).columns() } as unknown as Rows;
}
