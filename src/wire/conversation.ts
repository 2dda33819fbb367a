/** Answers one client's messages, in order, from its login until it leaves. */
import type { Logger } from 'pino';
import { Interrupt } from '../runtime/interrupt.ts';
import type { Connection } from '../session/connection.ts';
import { asSqlError } from '../session/errors.ts';
import type { Portal } from '../session/portal.ts';
import type { Session } from '../session/session.ts';
import { unsupported } from '../types/errors.ts';
import * as backend from './backend.ts';
import { Disconnected, type Channel, type Header } from './channel.ts';
import { bodyLimit, decodeMessage, ProtocolViolation, type Bind, type Frame, type Message } from './frontend.ts';
import { declaredType, readParameters, resultFormats } from './parameters.ts';
import { parameterColumns, readPipeline } from './pipeline.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Batch } from '../types/vector.ts';

/** The messages that end an exchange, and so are answered with ReadyForQuery whether or not they fail. */
const CLOSING_TYPES = 'QSF';
/** Fewer executions than this are run one by one. */
const LEAST_BATCH = 4;
/** These are the replies to one execution in a batch. */
const INSERT = Buffer.concat([backend.BIND_COMPLETE, backend.commandComplete('INSERT 0 1')]);
const DESCRIBED_INSERT = Buffer.concat([backend.BIND_COMPLETE, backend.NO_DATA, backend.commandComplete('INSERT 0 1')]);

export class Conversation {
  /** After an error in an extended query, messages are dropped up to the next Sync. */
  private skipping = false;
  /** These frames were taken from the channel to look for a batch. The next one is last. */
  private readAhead: Frame[] = [];
  private readonly reported = new Map<string, string>();
  private reportedFrom: unknown;
  private readonly session: Session;

  constructor(
    private readonly channel: Channel,
    private readonly connection: Connection,
    private readonly logger: Logger,
  ) {
    this.session = connection.session;
  }

  async run(cancelSecret: number): Promise<void> {
    const { channel } = this;
    this.reportSettings();
    channel.send(backend.backendKey(this.session.pid, cancelSecret));
    this.ready();
    // A long pipeline never waits for the socket, so it has to give other connections their turn.
    let turn = new Interrupt();
    for (;;) {
      const isFresh = this.readAhead.length === 0;
      const frame = this.readAhead.pop() ?? channel.poll(bodyLimit);
      if (!frame) {
        const large = channel.holdLargeMessage();
        await (large ? this.admit(large) : channel.arrival());
        turn = new Interrupt();
        continue;
      }
      if (frame.type === 'X') return;
      if (frame.type === 'S') this.skipping = false;
      const answering = this.skipping
        ? undefined
        : isFresh && this.opensBatch(frame)
          ? this.answerBatch(frame)
          : this.answer(frame);
      if (answering) await answering;
      if (channel.congested) await channel.drained();
      const waiting = channel.backlog > 0 || this.readAhead.length > 0 ? turn.yieldIfDue() : undefined;
      if (waiting) await waiting;
    }
  }

  /** The rest of the message is read only once there is memory for it. */
  private async admit({ type, size }: Header): Promise<void> {
    if (this.skipping) return this.channel.dropMessage();
    try {
      await this.connection.admitMessage(size);
      this.channel.acceptMessage();
    } catch (error) {
      this.channel.dropMessage();
      this.refuse(error, CLOSING_TYPES.includes(type));
    }
  }

  private opensBatch({ type, body }: Frame): boolean {
    if (type !== 'B' || body[0] !== 0 || this.channel.backlog < LEAST_BATCH * body.length) return false;
    const prepared = this.session.statements.byName.get(body.toString('utf8', 1, body.indexOf(0, 1)));
    return prepared !== undefined && this.connection.mayBatch(prepared);
  }

  /** Answers a run of executions together if it can, and otherwise leaves their frames to be answered one by one. */
  private async answerBatch(first: Frame): Promise<void> {
    const { channel } = this;
    const { executions, frames, used } = readPipeline(first, () => channel.poll(bodyLimit));
    this.readAhead = frames.toReversed();
    if (executions.length < LEAST_BATCH) return;
    const prepared = this.session.statements.get(executions[0].bind.statement);
    const read = (format: FormatContext): Batch | undefined =>
      parameterColumns(executions, prepared.parameterTypes!, format);
    try {
      if (!(await this.connection.executeBatch(prepared, read))) return;
    } catch (error) {
      return this.refuse(error, false);
    }
    this.readAhead.length -= used;
    for (const { isDescribed } of executions) channel.send(isDescribed ? DESCRIBED_INSERT : INSERT);
  }

  private answer(frame: Frame): Promise<void> | void {
    const closesExchange = CLOSING_TYPES.includes(frame.type);
    let handling: Promise<void> | void;
    try {
      handling = this.handle(decodeMessage(frame));
    } catch (error) {
      return this.refuse(error, closesExchange);
    }
    const succeed = (): void => (closesExchange ? this.ready() : undefined);
    return handling ? handling.then(succeed, (error) => this.refuse(error, closesExchange)) : succeed();
  }

  private refuse(error: unknown, closesExchange: boolean): void {
    const { channel, session } = this;
    if (error instanceof ProtocolViolation || error instanceof Disconnected) throw error;
    session.fail();
    channel.send(backend.errorResponse('ERROR', asSqlError(error, this.logger), session.source));
    this.skipping = !closesExchange;
    if (closesExchange) this.ready();
    else channel.flush();
  }

  private handle(message: Message): Promise<void> | void {
    const { channel, connection, session } = this;
    switch (message.kind) {
      case 'query':
        return connection.run(message.text);
      case 'parse':
        return connection
          .prepare(message.name, message.text, message.types.map(declaredType))
          .then(() => channel.send(backend.PARSE_COMPLETE));
      case 'bind': {
        const catchingUp = connection.catchUp(session.statements.get(message.statement).statement);
        return catchingUp ? catchingUp.then(() => this.bind(message)) : this.bind(message);
      }
      case 'describe':
        return message.target === 'statement'
          ? this.describeStatement(message.name)
          : this.describePortal(message.name);
      case 'execute':
        return this.execute(message.portal, message.maxRows);
      case 'close':
        (message.target === 'statement' ? session.statements : session.portals).close(message.name);
        return channel.send(backend.CLOSE_COMPLETE);
      case 'sync':
        return session.sync();
      case 'flush':
        return channel.flush();
      case 'functionCall':
        throw unsupported('the fast-path function call');
      default:
        // What a client sends for a COPY that has already failed is dropped.
        return undefined;
    }
  }

  private bind(bind: Bind): Promise<void> | void {
    const prepared = this.session.statements.get(bind.statement);
    const types = prepared.parameterTypes ?? [];
    const complete = (portal: Portal): void => {
      if (portal.columns) portal.binary = resultFormats(bind, portal.columns.length);
      this.channel.send(backend.BIND_COMPLETE);
    };
    const portal = this.connection.openPortal(bind.portal, prepared, (context) => readParameters(bind, types, context));
    return portal instanceof Promise ? portal.then(complete) : complete(portal);
  }

  private describeStatement(name: string): void {
    const prepared = this.session.statements.get(name);
    const columns = this.connection.describe(prepared);
    this.channel.send(backend.parameterDescription(prepared.parameterTypes ?? []));
    this.channel.send(columns ? backend.rowDescription(columns, []) : backend.NO_DATA);
  }

  private describePortal(name: string): void {
    const { columns, binary } = this.session.portals.get(name, 'portal');
    this.channel.send(columns ? backend.rowDescription(columns, binary) : backend.NO_DATA);
  }

  private async execute(name: string, maxRows: number): Promise<void> {
    const finished = await this.connection.execute(
      this.session.portals.get(name, 'portal'),
      maxRows > 0 ? maxRows : Infinity,
    );
    if (!finished) this.channel.send(backend.PORTAL_SUSPENDED);
  }

  private reportSettings(): void {
    const { settings } = this.session;
    if (this.reportedFrom === settings.current) return;
    this.reportedFrom = settings.current;
    for (const [name, value] of settings.reportedValues()) {
      if (this.reported.get(name) !== value) this.channel.send(backend.parameterStatus(name, value));
      this.reported.set(name, value);
    }
  }

  private ready(): void {
    const { state } = this.session.block;
    this.reportSettings();
    this.channel.send(backend.READY[state === 'none' ? 'idle' : state === 'failed' ? 'failed' : 'open']);
    this.channel.flush();
    this.connection.rest();
  }
}
