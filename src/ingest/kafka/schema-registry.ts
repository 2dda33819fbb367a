/** Fetches Avro schemas by id from a registry with Confluent's interface. An id's schema never changes, so it is kept. */
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { rootCertificates } from 'node:tls';
import type { SubscriptionSettings } from '../../catalog/subscriptions.ts';
import { schemaIdOf } from './formats/avro.ts';
import { bytesAt, type AvroSchemas, type Messages } from './messages.ts';

const TIMEOUT_MS = 10_000;
const MAX_SCHEMA_BYTES = 4 * 2 ** 20;
const MAX_REFERENCES = 1000;
const MAX_KEPT = 1000;
/** A 404 with any other code may come from a wrong address, and says nothing about the schema. */
const SCHEMA_NOT_FOUND = 40403;

interface Answer {
  readonly schema?: string;
  readonly schemaType?: string;
  readonly references?: readonly { readonly subject: string; readonly version: number }[];
  readonly error_code?: number;
}

export class SchemaRegistry {
  private readonly known = new Map<number, readonly string[]>();

  constructor(
    private readonly settings: SubscriptionSettings,
    private readonly signal: AbortSignal,
  ) {}

  /** Fails if the registry cannot be asked, since the messages are not at fault then. */
  async schemasOf({ length, values, keys }: Messages, withKeys: boolean): Promise<AvroSchemas> {
    const schemas = new Map<number, readonly string[] | { missing: string }>();
    if (this.known.size > MAX_KEPT) this.known.clear();
    for (const column of withKeys ? [values, keys] : [values]) {
      for (let at = 0; at < length; at++) {
        const id = schemaIdOf(bytesAt(column, at));
        if (id !== undefined && !schemas.has(id)) schemas.set(id, this.known.get(id) ?? (await this.lookUp(id)));
      }
    }
    return schemas;
  }

  private async lookUp(id: number): Promise<readonly string[] | { missing: string }> {
    const answer = await this.get(`schemas/ids/${id}`);
    if (answer.error_code) return { missing: `the registry has no schema ${id}` };
    if ((answer.schemaType ?? 'AVRO') !== 'AVRO') return { missing: `schema ${id} is ${answer.schemaType}, not Avro` };
    this.known.set(id, await this.withReferences(answer, new Set()));
    return this.known.get(id)!;
  }

  private async withReferences({ schema = '', references = [] }: Answer, seen: Set<string>): Promise<string[]> {
    const texts: string[] = [];
    for (const { subject, version } of references) {
      const path = `subjects/${encodeURIComponent(subject)}/versions/${Number(version)}?deleted=true`;
      if (seen.has(path) || seen.size >= MAX_REFERENCES) continue;
      texts.push(...(await this.withReferences(await this.get(path), seen.add(path))));
    }
    return [...texts, schema];
  }

  private async get(path: string): Promise<Answer> {
    const { schema_registry: base, registry_username: user, registry_password: password, tls_ca: ca } = this.settings;
    const url = new URL(path, base!.replace(/\/*$/, '/'));
    const request = (url.protocol === 'https:' ? https : http).get(url, {
      auth: user && `${user}:${password}`,
      ca: ca && [ca, ...rootCertificates],
      signal: this.signal,
      timeout: TIMEOUT_MS,
    });
    try {
      request.on('error', () => {}).on('timeout', () => request.destroy(new Error('it does not answer')));
      const [response] = (await once(request, 'response')) as [http.IncomingMessage];
      let text = '';
      for await (const chunk of response.setEncoding('utf8'))
        if ((text += chunk).length > MAX_SCHEMA_BYTES) throw new Error('its answer is too large');
      const answer: Answer = text.trimStart().startsWith('{') ? JSON.parse(text) : {};
      if (answer.error_code === SCHEMA_NOT_FOUND || (response.statusCode === 200 && answer.schema)) return answer;
      throw new Error(`it answers with status ${response.statusCode} and no schema`);
    } catch (error) {
      throw new Error(`cannot get ${url} from the schema registry: ${(error as Error).message}`, { cause: error });
    }
  }
}
