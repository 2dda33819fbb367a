/** A connection's first messages: encryption, protocol version and password. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { SecureContext } from 'node:tls';
import type { Login } from '../session/sessions.ts';
import { SqlError } from '../types/errors.ts';
import { authentication, negotiateVersion } from './backend.ts';
import type { Channel } from './channel.ts';
import { decodeOpening, decodeSaslInitial, ProtocolViolation, type Frame, type Opening } from './frontend.ts';
import { MAX_LOGIN_MESSAGE_BYTES } from './limits.ts';
import type { LoginThrottle } from './login-throttle.ts';
import { challenge, decoyVerifier, MECHANISM } from './scram.ts';
import type { Credentials } from '../session/credentials.ts';

const PROTOCOL_3_0 = 3 << 16;

export interface Gate {
  readonly credentials: Credentials;
  readonly tls?: SecureContext;
  readonly throttle: LoginThrottle;
}

type Request = Exclude<Opening, { kind: 'ssl' | 'gss' }>;

async function receive(channel: Channel, poll: () => Frame | undefined): Promise<Buffer> {
  channel.flush();
  for (;;) {
    const frame = poll();
    if (frame) return frame.body;
    await channel.arrival();
  }
}

/** Answers requests for encryption until the client says what it wants. */
export async function receiveRequest(channel: Channel, tls: SecureContext | undefined): Promise<Request> {
  const asked = new Set<string>();
  for (;;) {
    const opening = decodeOpening(await receive(channel, () => channel.pollStartupPacket()));
    if (opening.kind === 'startup' || opening.kind === 'cancel') return opening;
    if (asked.has(opening.kind) || channel.encrypted) throw new ProtocolViolation('repeated request for encryption');
    asked.add(opening.kind);
    if (opening.kind === 'ssl' && tls) channel.startTls(tls);
    else channel.send(Buffer.from('N'));
  }
}

export async function logIn(
  channel: Channel,
  { minor, parameters }: Extract<Request, { kind: 'startup' }>,
  address: string,
  gate: Gate,
): Promise<Login> {
  const extensions = [...parameters.keys()].filter((name) => name.startsWith('_pq_.'));
  if (minor > 0 || extensions.length > 0) channel.send(negotiateVersion(PROTOCOL_3_0, extensions));

  const { user, database, options = '', replication = 'off', ...rest } = Object.fromEntries(parameters);
  if (!user) throw new SqlError('28000', 'no PostgreSQL user name specified in startup packet');
  if (!/^(false|off|no|0)$/i.test(replication)) throw new SqlError('0A000', 'replication is not supported');
  await gate.credentials.refresh();
  await authenticate(channel, user, address, gate);

  const settings = [...commandLineSettings(options), ...Object.entries(rest)];
  return { user, database: database || user, settings: settings.filter(([name]) => !name.startsWith('_pq_.')) };
}

async function authenticate(channel: Channel, user: string, address: string, gate: Gate): Promise<void> {
  const limitOf = (type: string): number => {
    if (type === 'p') return MAX_LOGIN_MESSAGE_BYTES;
    throw new ProtocolViolation(`expected SASL response, got message type ${type.charCodeAt(0)}`);
  };
  const response = (): Promise<Buffer> => receive(channel, () => channel.poll(limitOf));

  channel.send(authentication('sasl', `${MECHANISM}\0\0`));
  const first = decodeSaslInitial(await response());
  if (first.mechanism !== MECHANISM) {
    throw new ProtocolViolation('client selected an invalid SASL authentication mechanism');
  }
  const decoy = decoyVerifier(user, gate.credentials.secret);
  const { serverFirst, verify } = challenge(first.response, gate.credentials.verifierOf(user) ?? decoy);
  channel.send(authentication('saslContinue', serverFirst));
  const serverFinal = verify((await response()).toString());

  const delay = gate.throttle.delay(address, user, serverFinal !== undefined);
  if (delay > 0) await sleep(delay, undefined, { ref: false });
  if (serverFinal === undefined) throw new SqlError('28P01', `password authentication failed for user "${user}"`);
  channel.send(authentication('saslFinal', serverFinal));
  channel.send(authentication('ok'));
}

/** Reads libpq's `options`: `-c name=value` and `--name=value`, where a backslash protects a space. */
function commandLineSettings(options: string): [string, string][] {
  const words = (options.match(/(?:\\.|\S)+/gs) ?? []).map((word) => word.replace(/\\(.)/gs, '$1'));
  const settings: [string, string][] = [];
  while (words.length > 0) {
    const word = words.shift()!;
    const match = /^-[c-]([^=]+)=(.*)$/s.exec(word === '-c' ? word + (words.shift() ?? '') : word);
    if (!match) throw new SqlError('42601', `invalid command-line argument for server process: ${word}`);
    settings.push([match[1].replaceAll('-', '_'), match[2]]);
  }
  return settings;
}
