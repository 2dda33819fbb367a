/** The parameters of a subscription, under their names in WITH (...). */

export const SUBSCRIPTION_CHOICES = {
  format: ['json', 'avro', 'debezium', 'debezium_avro', 'line_protocol'],
  timestamp_format: ['auto', 'iso8601', 'unix', 'unix_ms', 'unix_us', 'unix_ns'],
  decimal_format: ['auto', 'precise', 'string'],
  start: ['earliest', 'latest'],
  sasl_mechanism: ['plain', 'scram-sha-256', 'scram-sha-512'],
} as const;

export const TEXT_SETTINGS = [
  'timestamp_field',
  'paths',
  'events_path',
  'other_fields',
  'schema_registry',
  'registry_username',
  'sasl_username',
  'tls_ca',
] as const;

/** A certificate is among them because its file often has the key too. */
export const SECRET_SETTINGS = ['sasl_password', 'registry_password', 'tls_cert', 'tls_key'] as const;

/** A secret that a `Keyring` has encrypted. */
export interface Sealed {
  readonly sealed: string;
}

type SettingsWith<Secret> = {
  readonly [Name in keyof typeof SUBSCRIPTION_CHOICES]?: (typeof SUBSCRIPTION_CHOICES)[Name][number];
} & { readonly [Name in (typeof TEXT_SETTINGS)[number]]?: string } & {
  readonly [Name in (typeof SECRET_SETTINGS)[number]]?: Secret;
} & { readonly tls?: boolean };

export type SubscriptionSettings = SettingsWith<string>;
/** Secrets are sealed before they reach the catalog. Format 1 stored them as text, and a start seals those. */
export type StoredSettings = SettingsWith<string | Sealed>;

export const DEAD_LETTER_COLUMNS = {
  time: 'timestamptz',
  subscription: 'text',
  topic: 'text',
  kafka_partition: 'int4',
  kafka_offset: 'int8',
  reason: 'text',
  key: 'bytea',
  message: 'bytea',
} as const;

export function isAvro({ format }: StoredSettings): boolean {
  return format === 'avro' || format === 'debezium_avro';
}

export function isDebezium({ format }: StoredSettings): boolean {
  return format === 'debezium' || format === 'debezium_avro';
}

/** By column, the path of its field: text with dots, or a list of keys. */
export function pathsOf({ paths = '{}' }: StoredSettings): Map<string, string | readonly string[]> {
  return new Map(Object.entries(JSON.parse(paths)));
}
