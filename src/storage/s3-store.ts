/** Objects under a prefix of an S3 bucket. The AWS SDK finds the credentials, the region and the endpoint. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { S3 } from '@aws-sdk/client-s3';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';
import type { ByteRange, ObjectStore } from './object-store.ts';

/** A request that gets no answer is sent so many times. */
const ATTEMPTS = 3;
/** The pause before each further attempt doubles between these two. */
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
/** A store that asks to slow down is tried for so many times the timeout, since S3 takes seconds to scale up. */
const THROTTLED_TIMEOUTS = 6;
const HASH_STEP_BYTES = 2 ** 20;
/** A deadline allows for its request's bytes at this rate. */
const SLOWEST_BYTES_PER_MS = 1000;
/** This size is assumed of an object that is read whole. */
const UNKNOWN_BYTES = 8 * 2 ** 20;
const THROTTLED_STATUSES = [429, 503];
/** These errors of a request blame the network, and not the request. */
const TRANSIENT_ERRORS = ['RequestTimeout', 'BadDigest', 'XAmzContentSHA256Mismatch', 'IncompleteBody'];

export interface S3Options {
  readonly bucket: string;
  /** It is empty, or ends in a slash. */
  readonly prefix: string;
  /** The time that one attempt at a small request may take. */
  readonly timeoutMs: number;
}

type Failure = NodeJS.ErrnoException & { $metadata?: { httpStatusCode?: number } };

function statusOf({ $metadata }: Failure): number {
  return $metadata?.httpStatusCode ?? 0;
}

function mayPass(failure: Failure): boolean {
  const status = statusOf(failure);
  return status < 300 || status >= 500 || status === 408 || TRANSIENT_ERRORS.includes(failure.name);
}

/** Every maker's server checks Content-MD5, which is not so for the newer checksums. Other work runs between steps. */
async function md5Of(bytes: Uint8Array): Promise<string> {
  const hash = createHash('md5');
  for (let at = 0; at < bytes.length; at += HASH_STEP_BYTES) {
    if (at > 0) await nextTurn();
    hash.update(bytes.subarray(at, at + HASH_STEP_BYTES));
  }
  return hash.digest('base64');
}

export class S3Store implements ObjectStore {
  /** These end the attempts and pauses that are under way. */
  private readonly running = new Set<AbortController>();
  private refusal: Error | undefined;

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
    const input = { ...this.locate(key), Body: asBuffer(bytes), ContentMD5: await md5Of(bytes) };
    await this.request('write', key, bytes.length, (abortSignal) => this.client.putObject(input, { abortSignal }));
  }

  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const input = { ...this.locate(key), Range: range && `bytes=${range.offset}-${range.offset + range.length - 1}` };
    return this.request('read', key, range?.length ?? UNKNOWN_BYTES, async (abortSignal) => {
      try {
        return await (await this.client.getObject(input, { abortSignal })).Body!.transformToByteArray();
      } catch (error) {
        if ((error as Failure).name === 'NoSuchKey') return undefined;
        if (statusOf(error as Failure) === 416) return new Uint8Array();
        throw error;
      }
    });
  }

  async delete(key: string): Promise<void> {
    await this.request('delete', key, 0, (abortSignal) =>
      this.client.deleteObject(this.locate(key), { abortSignal }).catch((failure: Failure) => {
        // Amazon answers 204 for an object that is not there, and some other stores 404.
        if (statusOf(failure) !== 404 || failure.name === 'NoSuchBucket') throw failure;
      }),
    );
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

  abort(reason: Error): void {
    this.refusal = reason;
    for (const controller of this.running) controller.abort();
  }

  /** Runs `work` with a signal that is aborted after so long, or by `abort`. */
  private async within<Result>(milliseconds: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.refusal) throw this.refusal;
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), milliseconds);
    this.running.add(controller);
    try {
      return await work(controller.signal);
    } catch (error) {
      throw controller.signal.aborted ? new Error(`no answer within ${milliseconds} ms`) : error;
    } finally {
      clearTimeout(timer);
      this.running.delete(controller);
    }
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
    const throttledUntil = performance.now() + THROTTLED_TIMEOUTS * this.options.timeoutMs;
    let failures = 0;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await this.within(deadlineMs, attempt);
      } catch (error) {
        const failure = (this.refusal ?? error) as Failure;
        const triesAgain = THROTTLED_STATUSES.includes(statusOf(failure))
          ? performance.now() < throttledUntil
          : mayPass(failure) && ++failures < ATTEMPTS;
        if (!triesAgain || this.refusal) {
          const reason = failure.message || failure.code;
          throw new SqlError('58030', `could not ${verb} "${this.address(key)}": ${reason}`, {
            hint: 'Check that the object store can be reached, and that the bucket and the credentials are right.',
          });
        }
      }
      await this.within(pause * (0.5 + Math.random()), (signal) => once(signal, 'abort'));
    }
  }
}
