/** The messages of OTLP, as far as they are stored. Fields that are not listed here are skipped. */
import { messageTypes, type Long } from '../protobuf.ts';

export const messageType = messageTypes(`
  message AnyValue {
    oneof kind {
      string string_value = 1; bool bool_value = 2; int64 int_value = 3; double double_value = 4;
      ValueList array_value = 5; PairList kvlist_value = 6; bytes bytes_value = 7;
    }
  }
  message ValueList { repeated AnyValue values = 1; }
  message PairList { repeated Pair values = 1; }
  message Pair { string key = 1; AnyValue value = 2; }
  message Resource { repeated Pair attributes = 1; }
  message Scope { string name = 1; string version = 2; repeated Pair attributes = 3; }

  message MetricsRequest { repeated ResourceMetrics resource_metrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scope_metrics = 2; }
  message ScopeMetrics { Scope scope = 1; repeated Metric metrics = 2; }
  message Metric {
    string name = 1; string unit = 3; Numbers gauge = 5; Numbers sum = 7; Histogram histogram = 9;
    ExponentialHistogram exponential_histogram = 10; Summary summary = 11;
  }
  enum Temporality {
    AGGREGATION_TEMPORALITY_UNSPECIFIED = 0; AGGREGATION_TEMPORALITY_DELTA = 1; AGGREGATION_TEMPORALITY_CUMULATIVE = 2;
  }
  message Numbers { repeated NumberPoint data_points = 1; Temporality aggregation_temporality = 2; bool is_monotonic = 3; }
  message Histogram { repeated HistogramPoint data_points = 1; Temporality aggregation_temporality = 2; }
  message ExponentialHistogram { repeated ExponentialPoint data_points = 1; Temporality aggregation_temporality = 2; }
  message Summary { repeated SummaryPoint data_points = 1; }
  message NumberPoint {
    repeated Pair attributes = 7; fixed64 time_unix_nano = 3; uint32 flags = 8;
    oneof kind { double as_double = 4; sfixed64 as_int = 6; }
  }
  message HistogramPoint {
    repeated Pair attributes = 9; fixed64 time_unix_nano = 3; uint32 flags = 10;
    fixed64 count = 4; optional double sum = 5; optional double min = 11; optional double max = 12;
    repeated fixed64 bucket_counts = 6; repeated double explicit_bounds = 7;
  }
  message ExponentialPoint {
    repeated Pair attributes = 1; fixed64 time_unix_nano = 3; uint32 flags = 10;
    fixed64 count = 4; optional double sum = 5; optional double min = 12; optional double max = 13;
    sint32 scale = 6; fixed64 zero_count = 7; double zero_threshold = 14; Buckets positive = 8; Buckets negative = 9;
  }
  message Buckets { sint32 offset = 1; repeated uint64 bucket_counts = 2; }
  message SummaryPoint {
    repeated Pair attributes = 7; fixed64 time_unix_nano = 3; uint32 flags = 8;
    fixed64 count = 4; double sum = 5; repeated Quantile quantile_values = 6;
  }
  message Quantile { double quantile = 1; double value = 2; }

  message LogsRequest { repeated ResourceLogs resource_logs = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scope_logs = 2; }
  message ScopeLogs { Scope scope = 1; repeated LogRecord log_records = 2; }
  message LogRecord {
    fixed64 time_unix_nano = 1; fixed64 observed_time_unix_nano = 11; int32 severity_number = 2;
    string severity_text = 3; AnyValue body = 5; repeated Pair attributes = 6;
    bytes trace_id = 9; bytes span_id = 10; string event_name = 12;
  }

  message MetricsResponse { MetricsRejection partial_success = 1; }
  message MetricsRejection { int64 rejected_data_points = 1; string error_message = 2; }
  message LogsResponse { LogsRejection partial_success = 1; }
  message LogsRejection { int64 rejected_log_records = 1; string error_message = 2; }
  message Status { string message = 2; }
`);

export const DELTA_TEMPORALITY = 1;
export const NO_RECORDED_VALUE = 1;

export interface AnyValue {
  readonly kind?: Exclude<keyof AnyValue, 'kind'>;
  readonly stringValue: string;
  readonly boolValue: boolean;
  readonly intValue: Long;
  readonly doubleValue: number;
  readonly arrayValue: { readonly values: readonly AnyValue[] };
  readonly kvlistValue: { readonly values: readonly Pair[] };
  readonly bytesValue: Uint8Array;
}

export interface Pair {
  readonly key: string;
  readonly value: AnyValue | null;
}

export interface Resource {
  readonly attributes: readonly Pair[];
}

export interface Scope extends Resource {
  readonly name: string;
  readonly version: string;
}

export interface Point extends Resource {
  readonly timeUnixNano: Long;
  readonly flags: number;
}

export interface NumberPoint extends Point {
  readonly kind?: 'asDouble' | 'asInt';
  readonly asDouble: number;
  readonly asInt: Long;
}

export interface Distribution extends Point {
  readonly count: Long;
  readonly sum: number | null;
  readonly min?: number | null;
  readonly max?: number | null;
}

export interface HistogramPoint extends Distribution {
  readonly bucketCounts: readonly Long[];
  readonly explicitBounds: readonly number[];
}

export interface Buckets {
  readonly offset: number;
  readonly bucketCounts: readonly Long[];
}

export interface ExponentialPoint extends Distribution {
  readonly scale: number;
  readonly zeroCount: Long;
  readonly zeroThreshold: number;
  readonly positive: Buckets | null;
  readonly negative: Buckets | null;
}

export interface SummaryPoint extends Distribution {
  readonly quantileValues: readonly { readonly quantile: number; readonly value: number }[];
}

export interface Data<Kind extends Point> {
  readonly dataPoints: readonly Kind[];
  readonly aggregationTemporality?: number;
  readonly isMonotonic?: boolean;
}

export interface Metric {
  readonly name: string;
  readonly unit: string;
  readonly gauge: Data<NumberPoint> | null;
  readonly sum: Data<NumberPoint> | null;
  readonly histogram: Data<HistogramPoint> | null;
  readonly exponentialHistogram: Data<ExponentialPoint> | null;
  readonly summary: Data<SummaryPoint> | null;
}

export interface MetricsRequest {
  readonly resourceMetrics: readonly {
    readonly resource: Resource | null;
    readonly scopeMetrics: readonly { readonly scope: Scope | null; readonly metrics: readonly Metric[] }[];
  }[];
}

export interface LogRecord extends Resource {
  readonly timeUnixNano: Long;
  readonly observedTimeUnixNano: Long;
  readonly severityNumber: number;
  readonly severityText: string;
  readonly eventName: string;
  readonly body: AnyValue | null;
  readonly traceId: Uint8Array;
  readonly spanId: Uint8Array;
}

export interface LogsRequest {
  readonly resourceLogs: readonly {
    readonly resource: Resource | null;
    readonly scopeLogs: readonly { readonly scope: Scope | null; readonly logRecords: readonly LogRecord[] }[];
  }[];
}
