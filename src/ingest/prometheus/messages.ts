/** The parts of Prometheus's remote storage protocol that are decoded or encoded as whole messages. */
import { messageTypes, type Long } from '../protobuf.ts';

export const messageType = messageTypes(`
  message Label { string name = 1; string value = 2; }
  message LabelSet { repeated Label labels = 1; }

  message Matcher { int32 type = 1; string name = 2; string value = 3; }
  message Query { int64 start = 1; int64 end = 2; repeated Matcher matchers = 3; }
  message ReadRequest { repeated Query queries = 1; repeated int32 accepted_response_types = 2; }
`);

export interface LabelSet {
  readonly labels: readonly { readonly name: string; readonly value: string }[];
}

export const MATCHER_TYPES = ['=', '!=', '=~', '!~'] as const;
export const SAMPLES_RESPONSE = 0;

export interface ReadRequest {
  readonly queries: readonly {
    /** Milliseconds. Both ends are included. */
    readonly start: Long;
    readonly end: Long;
    readonly matchers: readonly { readonly type: number; readonly name: string; readonly value: string }[];
  }[];
  readonly acceptedResponseTypes: readonly number[];
}

const [VARINT, FIXED_64, DELIMITED] = [0, 1, 2];

function tag(field: number, wireType: number): number {
  return (field << 3) | wireType;
}

/** The tags of the fields that hold samples. These are read and written one by one, with no object for a sample. */
export const TAGS = {
  /** A ReadResponse has results. A WriteRequest, like a result, has series. */
  result: tag(1, DELIMITED),
  series: tag(1, DELIMITED),
  label: tag(1, DELIMITED),
  sample: tag(2, DELIMITED),
  histogram: tag(4, DELIMITED),
  value: tag(1, FIXED_64),
  timestamp: tag(2, VARINT),
};
