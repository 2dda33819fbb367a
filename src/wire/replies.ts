/** A session's client, in PostgreSQL's messages. */
import type { CopyOptions, CopyTarget } from '../formats/copy/options.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Client } from '../session/client.ts';
import type { CopyProgress, Notice, Result } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import { memoized } from '../types/memoized.ts';
import { asBuffer, type Batch } from '../types/vector.ts';
import * as backend from './backend.ts';
import type { Channel } from './channel.ts';
import { bodyLimit, decodeMessage, ProtocolViolation } from './frontend.ts';
import { MAX_SLICE_VALUES, rowMessages, type RowStyle } from './row-messages.ts';
import { copyData, encodeCopyHeader, encodeCopyTrailer, encodeDataRows } from './rows/encode.ts';

/** Makes one message of `lead` and the first of `messages`. */
function joinFirst(lead: Buffer, messages: Uint8Array): Buffer {
  const joined = Buffer.concat([lead, messages.subarray(5)]);
  joined.writeInt32BE(lead.readInt32BE(1) + asBuffer(messages).readInt32BE(1) - 4, 1);
  return joined;
}

const typesOf = memoized((columns: Result['columns']) => columns.map(({ type }) => type));
const textDescription = memoized((columns: Result['columns']) => backend.rowDescription(columns, []));

export class Replies implements Client {
  private completion: { readonly tag: string; readonly message: Buffer } | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly pool: Pool,
    readonly peer: Client['peer'],
  ) {}

  get isStalled(): boolean {
    return this.channel.isStalled;
  }

  describe(columns: readonly ResultColumn[], binary: readonly boolean[]): void {
    this.channel.send(binary.length === 0 ? textDescription(columns) : backend.rowDescription(columns, binary));
  }

  rows(result: Result, binary: readonly boolean[]): Promise<number> {
    return this.stream(result, { binary }, { bytes: 0, rows: 0 }, (messages) => this.channel.send(messages));
  }

  fewRows(columns: Result['columns'], batch: Batch, format: FormatContext, binary: readonly boolean[]): boolean {
    if (batch.length * columns.length > MAX_SLICE_VALUES) return false;
    if (batch.length > 0) this.channel.send(encodeDataRows(batch, typesOf(columns), binary, format));
    return true;
  }

  private async stream(
    result: Result,
    style: RowStyle,
    sent: { bytes: number; rows: number },
    send: (messages: Uint8Array) => void,
  ): Promise<number> {
    const { channel } = this;
    for await (const { bytes, rows } of rowMessages(result, style, this.pool)) {
      if (sent.rows > 0) await result.interrupt.yieldIfDue();
      if (channel.congested) await channel.drained(result.interrupt);
      send(bytes);
      sent.bytes += bytes.length;
      sent.rows += rows;
    }
    return sent.rows;
  }

  complete(tag: string | undefined): void {
    if (tag === undefined) return this.channel.send(backend.EMPTY_QUERY);
    if (tag !== this.completion?.tag) this.completion = { tag, message: backend.commandComplete(tag) };
    this.channel.send(this.completion.message);
  }

  async *copyIn({ options, columns }: CopyTarget, interrupt: Interrupt): AsyncIterable<Uint8Array> {
    const { channel } = this;
    channel.send(backend.copyResponse('in', options.format === 'binary', columns.length));
    channel.flush();
    for (;;) {
      interrupt.check();
      const frame = channel.poll(bodyLimit);
      if (!frame) {
        await channel.arrival(interrupt);
        continue;
      }
      const message = decodeMessage(frame);
      if (message.kind === 'copyDone') return;
      if (message.kind === 'copyFail') throw new SqlError('57014', `COPY from stdin failed: ${message.reason}`);
      if (message.kind === 'copyData') yield message.data;
      // A driver may have sent Flush or Sync before it knew that the statement was a COPY.
      else if (message.kind !== 'flush' && message.kind !== 'sync') {
        throw new ProtocolViolation(
          `unexpected message type 0x${frame.type.charCodeAt(0).toString(16)} during COPY from stdin`,
        );
      }
    }
  }

  async copyOut(result: Result, options: CopyOptions, progress: CopyProgress): Promise<void> {
    const { channel } = this;
    const names = result.columns.map(({ name }) => name);
    channel.send(backend.copyResponse('out', options.format === 'binary', names.length));
    const header = encodeCopyHeader(names, options, result.format);
    // Drivers look for the binary header at the front of the first row's message.
    let lead = options.format === 'binary' ? header : undefined;
    const send = (messages: Uint8Array): void => {
      channel.send(lead ? joinFirst(lead, messages) : messages);
      lead = undefined;
    };
    if (!lead) send(header);
    await this.stream(result, { copy: options }, progress, send);
    send(encodeCopyTrailer(options));
    channel.send(backend.COPY_DONE);
  }

  async copyFileOut(
    { columns, interrupt }: Result,
    file: AsyncIterable<Uint8Array>,
    progress: CopyProgress,
  ): Promise<void> {
    const { channel } = this;
    channel.send(backend.copyResponse('out', true, columns.length));
    for await (const bytes of file) {
      if (channel.congested) await channel.drained(interrupt);
      channel.send(copyData(bytes));
      progress.bytes += bytes.length;
    }
    channel.send(backend.COPY_DONE);
  }

  notice(notice: Notice): void {
    this.channel.send(backend.noticeResponse(notice));
  }

  hangUp(reason: SqlError): void {
    this.channel.send(backend.errorResponse('FATAL', reason));
    this.channel.close();
  }
}
