/** What passes between the reading of a topic, the decoding of its messages and the writing of rows. */
import type { SubscriptionSettings } from '../../catalog/subscriptions.ts';
import { asBuffer, type BytesVector } from '../../types/vector.ts';

/** By id, the texts of a schema and of those that it refers to, which come first; or why there is no such schema. */
export type AvroSchemas = ReadonlyMap<number, readonly string[] | { readonly missing: string }>;

/** They are held as columns, which pass between threads without a copy. */
export interface Messages {
  readonly length: number;
  readonly partitions: Int32Array;
  readonly offsets: BigInt64Array;
  /** Milliseconds since 1970, by the producer's or the broker's clock. */
  readonly times: BigInt64Array;
  readonly keys: BytesVector;
  readonly values: BytesVector;
  /** By position, why a batch could not be unpacked. Its bytes stand in for a message. */
  readonly unreadable: ReadonlyMap<number, string>;
}

export interface Rejection {
  /** A position in `Messages`. */
  readonly message: number;
  /** Its number among the events of the message, from 1; 0 where it stands for the whole message. */
  readonly event: number;
  readonly reason: string;
}

export interface Delivery {
  readonly messages: Messages;
  readonly settings: SubscriptionSettings;
  readonly schemas: AvroSchemas;
}

export interface Written {
  readonly rows: number;
  readonly rejections: readonly Rejection[];
  /** By name, how many times a field went into no column. */
  readonly ignored?: ReadonlyMap<string, number>;
}

export function bytesAt({ nulls, offsets, data }: BytesVector, at: number): Buffer | null {
  return nulls?.[at] ? null : asBuffer(data.subarray(offsets[at], offsets[at + 1]));
}
