/** Objects under a prefix of an S3 bucket. The AWS SDK finds the credentials, the region and the endpoint. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { S3 } from '@aws-sdk/client-s3';
import { SqlError } from '../types/errors.ts';
import type { ByteRange, ObjectStore } from './object-store.ts';

/** The pause before each further attempt. */
const RETRY_DELAYS_MS = [100, 500];
/** A deadline allows for its request's bytes at this rate. */
const SLOWEST_BYTES_PER_MS = 1000;
/** Assumed of an object that is read whole. */
const UNKNOWN_BYTES = 8 * 2 ** 20;
/** Slowing down and timing out are the client errors that can pass. */
const TRANSIENT_STATUSES = [408, 429];

export interface S3Options {
  readonly bucket: string;
  /** Empty, or ending in a slash. */
  readonly prefix: string;
  /** For one attempt at a small request. */
  readonly timeoutMs: number;
}

type Failure = NodeJS.ErrnoException & { $metadata?: { httpStatusCode?: number } };

function mayPass({ name, $metadata }: Failure): boolean {
  const status = $metadata?.httpStatusCode ?? 0;
  return status < 300 || status >= 500 || TRANSIENT_STATUSES.includes(status) || name === 'RequestTimeout';
}

export class S3Store implements ObjectStore {
  private constructor(
    private readonly client: S3,
    private readonly options: S3Options,
  ) {}

  /** Loads the SDK, which takes long enough to leave out of other starts. Sends no request. */
  static async create(options: S3Options): Promise<S3Store> {
    // The warning is about later releases of the SDK, and ours is pinned.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    const { S3 } = await import('@aws-sdk/client-s3');
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_REGION } = process.env;
    // Other makers' servers seldom have a host name for each bucket, or care for the region.
    const compatible = (AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL) && {
      forcePathStyle: true,
      region: AWS_REGION || 'us-east-1',
    };
    const client = new S3({
      ...compatible,
      // The SDK's retries and timeouts end with the headers. Ours cover the body too.
      maxAttempts: 1,
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
    });
    return new S3Store(client, options);
  }

  address(key: string): string {
    return `s3://${this.options.bucket}/${this.options.prefix}${key}`;
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    const input = { ...this.locate(key), Body: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) };
    await this.request('write', key, bytes.length, (abortSignal) => this.client.putObject(input, { abortSignal }));
  }

  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const input = { ...this.locate(key), Range: range && `bytes=${range.offset}-${range.offset + range.length - 1}` };
    return this.request('read', key, range?.length ?? UNKNOWN_BYTES, async (abortSignal) => {
      try {
        return await (await this.client.getObject(input, { abortSignal })).Body!.transformToByteArray();
      } catch (error) {
        if ((error as Failure).name === 'NoSuchKey') return undefined;
        if ((error as Failure).$metadata?.httpStatusCode === 416) return new Uint8Array();
        throw error;
      }
    });
  }

  async delete(key: string): Promise<void> {
    await this.request('delete', key, 0, (abortSignal) => this.client.deleteObject(this.locate(key), { abortSignal }));
  }

  async list(prefix: string): Promise<string[]> {
    const { Bucket, Key: Prefix } = this.locate(prefix);
    const keys: string[] = [];
    let ContinuationToken: string | undefined;
    do {
      const page = await this.request('list', prefix, 0, (abortSignal) =>
        this.client.listObjectsV2({ Bucket, Prefix, ContinuationToken }, { abortSignal }),
      );
      for (const { Key } of page.Contents ?? []) keys.push(Key!.slice(this.options.prefix.length));
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
    return keys.sort();
  }

  private locate(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.options.bucket, Key: this.options.prefix + key };
  }

  /** Every request can be repeated, since what an object holds never changes. */
  private async request<Result>(
    verb: string,
    key: string,
    bytes: number,
    attempt: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const deadlineMs = Math.ceil(this.options.timeoutMs + bytes / SLOWEST_BYTES_PER_MS);
    for (let retries = 0; ; retries++) {
      const signal = AbortSignal.timeout(deadlineMs);
      try {
        return await attempt(signal);
      } catch (error) {
        const failure = error as Failure;
        if (!mayPass(failure) || retries === RETRY_DELAYS_MS.length) {
          const reason = signal.aborted ? `no answer within ${deadlineMs} ms` : failure.message || failure.code;
          throw new SqlError('58030', `could not ${verb} "${this.address(key)}": ${reason}`, {
            hint: 'Check that the object store can be reached, and that the bucket and the credentials are right.',
          });
        }
      }
      await sleep(RETRY_DELAYS_MS[retries] * (0.5 + Math.random()));
    }
  }
}
