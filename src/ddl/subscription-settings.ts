/** Reads what CREATE and ALTER SUBSCRIPTION say. No error here quotes a value, since it may be a secret. */
import { createSecureContext } from 'node:tls';
import type { Node } from '@pgsql/types';
import type { Table } from '../catalog/objects.ts';
import {
  isAvro,
  isDebezium,
  pathsOf,
  SECRET_SETTINGS,
  SUBSCRIPTION_CHOICES,
  TEXT_SETTINGS,
  type StoredSettings,
  type SubscriptionSettings,
} from '../catalog/subscriptions.ts';
import { stringsOf } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { validJson } from '../types/json/parse.ts';
import { kindOf } from '../types/json/scan.ts';
import { optionFlag, optionsByName, optionText } from './syntax.ts';

const TABLE_OPTIONS = ['target', 'dead_letter'];
const FLAG_OPTIONS = ['enabled', 'tls'];
const ADDRESS = /^kafka:\/\/(?:([^:@/]*):(.*)@)?([^@/]+)\/?$/s;
const BROKER = /^([\w.-]+)(?::(\d{1,5}))?$/;
const FIELD_SETTINGS = ['timestamp_field', 'paths', 'events_path', 'other_fields'] as const;
const DEFAULT_PORT = 9092;

export interface GivenOptions extends SubscriptionSettings {
  readonly target?: string;
  readonly dead_letter?: string;
  readonly enabled?: boolean;
}

function invalid(message: string, hint?: string): SqlError {
  return new SqlError('22023', message, { hint });
}

export function readSubscriptionOptions(nodes: readonly Node[] | undefined): GivenOptions {
  const choices: Readonly<Record<string, readonly string[]>> = SUBSCRIPTION_CHOICES;
  const known = [...TABLE_OPTIONS, ...Object.keys(choices), ...TEXT_SETTINGS, ...SECRET_SETTINGS, ...FLAG_OPTIONS];
  const entries = Array.from(optionsByName(nodes), ([name, option]) => {
    if (!known.includes(name))
      throw new SqlError('42601', `unrecognized subscription parameter: "${name}"`, {
        hint: `The parameters are ${known.join(', ')}.`,
      });
    if (FLAG_OPTIONS.includes(name)) return [name, optionFlag(option)];
    if (!option.arg) throw new SqlError('42601', `${name} requires a parameter`);
    const text = optionText(option);
    if (!(name in choices)) return [name, text || undefined];
    if (choices[name].includes(text.toLowerCase())) return [name, text.toLowerCase()];
    throw invalid(
      `invalid value for subscription parameter "${name}"`,
      `Valid values are ${choices[name].join(', ')}.`,
    );
  });
  const given: GivenOptions = Object.fromEntries(entries);
  return given.schema_registry ? { ...given, ...readRegistry(given.schema_registry) } : given;
}

/** A login in the address is taken out of it, so that the address can be shown. */
function readRegistry(address: string): SubscriptionSettings {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.search)
    throw invalid('schema_registry must be an address such as https://host:8081');
  const login = url.username && { registry_username: decoded(url.username), registry_password: decoded(url.password) };
  return { schema_registry: url.origin + url.pathname, ...login };
}

function invalidAddress(): SqlError {
  return invalid(
    'invalid connection string for a subscription',
    'Write kafka://host:port, with commas between several brokers.',
  );
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalidAddress();
  }
}

/** `kafka://[user:password@]host[:port][,...]` */
export function readConnection(text = ''): { brokers: string[]; login: SubscriptionSettings } {
  const [, user, password, hosts = ''] = ADDRESS.exec(text) ?? [];
  const brokers = hosts.split(',').map((broker) => {
    const [, host, port = DEFAULT_PORT] = BROKER.exec(broker.trim()) ?? [];
    if (!host || Number(port) < 1 || Number(port) > 65_535) throw invalidAddress();
    return `${host}:${port}`;
  });
  return {
    brokers,
    login: user === undefined ? {} : { sasl_username: decoded(user), sasl_password: decoded(password) },
  };
}

export function readTopic(publications: readonly Node[] | undefined): string {
  const [topic, another] = stringsOf(publications);
  if (another !== undefined) throw unsupported('a subscription to several topics');
  if (!/^[\w.-]+$/.test(topic)) throw invalid(`"${topic}" is not a valid name for a Kafka topic`);
  return topic;
}

function checkLogins(settings: StoredSettings): void {
  const { tls, tls_ca: ca, tls_cert: cert, tls_key: key } = settings;
  if (!settings.sasl_username !== !settings.sasl_password) throw invalid('sasl_username and sasl_password go together');
  if (!settings.registry_username !== !settings.registry_password)
    throw invalid('registry_username and registry_password go together');
  if (!cert !== !key) throw invalid('tls_cert and tls_key go together');
  if (!tls && (cert || (ca && !settings.schema_registry))) throw invalid('tls_ca and tls_cert need tls = true');
  if (ca && !ca.includes('-----BEGIN CERTIFICATE-----')) throw invalid('tls_ca must be the text of a PEM certificate');
  // What is sealed was checked when it was given.
  const [newCert, newKey] = [cert, key].map((pem) => (typeof pem === 'string' ? pem : undefined));
  try {
    if (newCert || newKey) createSecureContext({ cert: newCert, key: newKey });
  } catch {
    throw invalid('tls_cert and tls_key must be the text of a PEM certificate and of its key');
  }
}

function checkPaths({ paths = '{}' }: StoredSettings): void {
  const isKeys = (path: unknown): boolean =>
    Array.isArray(path) && path.length > 0 && path.every((key) => typeof key === 'string');
  const json = validJson(paths).trim();
  if (kindOf(json) !== 'object' || !Object.values(JSON.parse(json)).every((at) => typeof at === 'string' || isKeys(at)))
    throw invalid(
      'paths must be a JSON object that gives a path for each column',
      `Write '{"device": "tags.device"}'.`,
    );
}

/** `target` is absent for line protocol, whose lines name their tables. */
function checkFormat(settings: StoredSettings, target: Table | undefined): void {
  const { format = 'json', other_fields: otherFields } = settings;
  const refuse = (name: string): SqlError => invalid(`${name} does not apply to the format ${format}`);
  if (isAvro(settings) && !settings.schema_registry) throw invalid(`the format ${format} needs schema_registry`);
  if (!isAvro(settings) && settings.schema_registry) throw refuse('schema_registry');
  if (format !== 'debezium' && (settings.decimal_format ?? 'auto') !== 'auto') throw refuse('decimal_format');
  if (isDebezium(settings) && settings.events_path) throw refuse('events_path');
  if (format === 'line_protocol') {
    const needless = target ? 'target' : FIELD_SETTINGS.find((name) => settings[name]);
    if (needless || settings.timestamp_format === 'iso8601') throw refuse(needless ?? "timestamp_format = 'iso8601'");
    return;
  }
  if (!target)
    throw new SqlError('42601', 'a subscription needs a table to write to', { hint: "Add WITH (target = 'table')." });
  if (target.layout.timeColumn === undefined && (!isDebezium(settings) || settings.timestamp_field))
    throw new SqlError('42P16', `table "${target.name}" has no timestamp column`);
  checkPaths(settings);
  const types = new Map(target.columns.map(({ name, type }) => [name, type.name]));
  const absent = [...pathsOf(settings).keys(), ...(otherFields ? [otherFields] : [])].find((name) => !types.has(name));
  if (absent !== undefined) throw new SqlError('42703', `column "${absent}" of table "${target.name}" does not exist`);
  if (otherFields && !types.get(otherFields)!.startsWith('json'))
    throw new SqlError('42804', 'other_fields must name a column of type json or jsonb');
}

export function checkSettings(settings: StoredSettings, target: Table | undefined): void {
  checkLogins(settings);
  checkFormat(settings, target);
}
