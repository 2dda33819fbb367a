/** Reads what CREATE and ALTER SUBSCRIPTION say. No error here quotes a value, since it may be a secret. */
import { createSecureContext } from 'node:tls';
import type { Node } from '@pgsql/types';
import { SUBSCRIPTION_CHOICES, type SubscriptionSettings } from '../catalog/objects.ts';
import { stringsOf } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { optionFlag, optionsByName, optionText } from './syntax.ts';

const TEXT_OPTIONS = ['timestamp_field', 'sasl_username', 'sasl_password', 'tls_ca', 'tls_cert', 'tls_key'];
const TABLE_OPTIONS = ['target', 'dead_letter'];
const FLAG_OPTIONS = ['enabled', 'tls'];
const ADDRESS = /^kafka:\/\/(?:([^:@/]*):(.*)@)?([^@/]+)\/?$/s;
const BROKER = /^([\w.-]+)(?::(\d{1,5}))?$/;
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
  const known = [...TABLE_OPTIONS, ...Object.keys(choices), ...TEXT_OPTIONS, ...FLAG_OPTIONS];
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
  return Object.fromEntries(entries);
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

export function checkSettings(settings: SubscriptionSettings): SubscriptionSettings {
  const { sasl_username: user, sasl_password: password, tls_ca: ca, tls_cert: cert, tls_key: key } = settings;
  if (!user !== !password) throw invalid('sasl_username and sasl_password go together');
  if (!cert !== !key) throw invalid('tls_cert and tls_key go together');
  if ((ca || cert) && !settings.tls) throw invalid('tls_ca and tls_cert need tls = true');
  if (ca && !ca.includes('-----BEGIN CERTIFICATE-----')) throw invalid('tls_ca must be the text of a PEM certificate');
  try {
    if (cert) createSecureContext({ cert, key });
  } catch {
    throw invalid('tls_cert and tls_key must be the text of a PEM certificate and of its key');
  }
  return settings;
}
