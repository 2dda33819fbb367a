/**
 * Parses a text of any length without holding up the main thread. A worker checks the syntax of a long script, whose
 * statements are then parsed one by one as they run, so that only one tree is in memory.
 */
import { LRUCache } from 'lru-cache';
import { loadParser, parse, type ParsedStatement } from '../../planner/parse.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { defineTask } from '../../runtime/pool.ts';
import { sharedArray } from '../../types/shared.ts';
import { asBuffer } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { outline, type StatementSpan, type Span } from './outline.ts';
import { relocated, skeletonOf, statementsOf, type ScriptStatement } from './skeleton.ts';
import type { Node } from '@pgsql/types';

/** The main thread parses no more than this at once. Its parser's memory would also grow, and never shrink. */
const INLINE_PARSE_BYTES = 32 * 1024;
/** The main thread outlines no more than this at once. */
const INLINE_OUTLINE_BYTES = 256 * 1024;
/** The parser's memory, the tree and the bound plan take about this much together. */
const BYTES_PER_TOKEN = 400;
const BYTES_PER_CHARACTER = 6;
/** Texts as short as BEGIN and COMMIT are sent again and again. */
const SHORT_TEXT_CHARACTERS = 40;
const INSERTION = /\binsert\b/i;

/** Trees are never changed once they are parsed, so connections share these. */
const trees = new LRUCache<string, ParsedStatement[]>({
  max: 1000,
  maxSize: 8 * INLINE_PARSE_BYTES,
  sizeCalculation: (_, text) => text.length + 1,
  memoMethod: (text) => parse(text),
});

export type Script = ScriptStatement[] | AsyncGenerator<ScriptStatement>;

type Parsing = Pick<StatementContext, 'pool' | 'interrupt' | 'ticket'>;

function parseSkeleton(skeleton: string, part: StatementSpan): ParsedStatement[] {
  try {
    return part.lists.length > 0 ? trees.memo(skeleton) : parse(skeleton);
  } catch (error) {
    throw relocated(error, part);
  }
}

function parseWhole(bytes: Buffer, { start, end, tokens }: StatementSpan): ParsedStatement[] {
  const whole = { start, end, tokens, lists: [] };
  return statementsOf(parseSkeleton(skeletonOf(bytes, whole), whole), whole, bytes, '')!;
}

function parseSmallPart(bytes: Buffer, part: StatementSpan): ScriptStatement[] {
  const skeleton = skeletonOf(bytes, part);
  const statements = statementsOf(parseSkeleton(skeleton, part), part, bytes, skeleton);
  const lifted = statements?.at(0)?.lifted;
  if (!lifted) return statements ?? parseWhole(bytes, part);
  return [{ ...statements[0], lifted: { ...lifted, asWritten: () => parseWhole(bytes, part)[0].node } }];
}

function parseShortText(text: string): ParsedStatement[] {
  return text.length <= SHORT_TEXT_CHARACTERS ? trees.memo(text) : parse(text);
}

/** Gives the statements of a short text that inserts rows which can be lifted, and undefined for any other text. */
export function parseInsertions(text: string): ScriptStatement[] | undefined {
  if (text.length > INLINE_PARSE_BYTES || !INSERTION.test(text)) return undefined;
  const bytes = Buffer.from(text);
  const parts = [...outline(bytes, { start: 0, end: bytes.length })];
  return parts.some(({ lists }) => lists.length > 0) ? parts.flatMap((part) => parseSmallPart(bytes, part)) : undefined;
}

/** This is a large part, or a run of small ones that have been checked and will be outlined again. */
type ScriptSpan = StatementSpan | Span;

function checkedSpans(bytes: Buffer, interrupt: Interrupt): ScriptSpan[] {
  const spans: ScriptSpan[] = [];
  for (const part of outline(bytes, { start: 0, end: bytes.length })) {
    interrupt.check();
    if (part.end - part.start > INLINE_PARSE_BYTES) {
      spans.push(part);
      continue;
    }
    parseSmallPart(bytes, part);
    const last = spans.at(-1);
    if (last && !('lists' in last)) spans[spans.length - 1] = { start: last.start, end: part.end };
    else spans.push({ start: part.start, end: part.end });
  }
  return spans;
}

export const outlineTask = defineTask('outline', async ({ bytes, flag }: { bytes: Uint8Array; flag: Int32Array }) => {
  await loadParser();
  return checkedSpans(asBuffer(bytes), new Interrupt(flag));
});

// JSON crosses threads faster than a tree of small objects does.
export const parseTask = defineTask('parse', async ({ skeleton, part }: { skeleton: string; part: StatementSpan }) => {
  await loadParser();
  return JSON.stringify(parseSkeleton(skeleton, part));
});

/** Parses text that stands for `part`. The tree's locations are in that text, and an error's are in the whole. */
async function parseAnywhere(skeleton: string, part: StatementSpan, context: Parsing): Promise<ParsedStatement[]> {
  if (skeleton.length <= INLINE_PARSE_BYTES) return parseSkeleton(skeleton, part);
  const bytes = BYTES_PER_TOKEN * part.tokens + BYTES_PER_CHARACTER * skeleton.length;
  await context.ticket.acquire('tree', bytes, bytes, context.interrupt);
  return JSON.parse(await context.interrupt.race(context.pool.run(parseTask, { skeleton, part })));
}

async function parseLargePart(bytes: Buffer, part: StatementSpan, context: Parsing): Promise<ScriptStatement[]> {
  const skeleton = skeletonOf(bytes, part);
  const parsed = await parseAnywhere(skeleton, part, context);
  if (part.start === 0 && part.lists.length === 0) return parsed;
  const statements = statementsOf(parsed, part, bytes, skeleton);
  if (statements) return statements;
  const [whole] = outline(bytes, part, false);
  return parseLargePart(bytes, whole, context);
}

/** Parses one statement, with locations as if its text began at `start`. */
export async function parseAt(text: string, start: number, context: Parsing): Promise<Node> {
  const bytes = Buffer.from(text);
  const [{ tokens }] = outline(bytes, { start: 0, end: bytes.length }, false);
  const part = { start, end: start + bytes.length, tokens, lists: [] };
  return statementsOf(await parseAnywhere(text, part, context), part, bytes, text)![0].node;
}

async function* parseLongText(text: string, context: Parsing): AsyncGenerator<ScriptStatement> {
  const { pool, interrupt } = context;
  const bytes = asBuffer(sharedArray(Uint8Array, Buffer.byteLength(text)));
  bytes.write(text);
  // A text of moderate length is most often one INSERT, which is not worth a trip to a worker.
  const [first] = bytes.length <= INLINE_OUTLINE_BYTES ? outline(bytes, { start: 0, end: bytes.length }) : [];
  const isWhole = first?.end === bytes.length;
  const spans = isWhole ? [first] : await interrupt.race(pool.run(outlineTask, { bytes, flag: interrupt.flag }));
  // The first span is checked as it is parsed, before it runs.
  for (const span of spans.slice(1)) {
    if ('lists' in span) await parseLargePart(bytes, span, context);
    await interrupt.yieldIfDue();
  }
  for (const span of spans) {
    if ('lists' in span) yield* await parseLargePart(bytes, span, context);
    else for (const part of outline(bytes, span)) yield* parseSmallPart(bytes, part);
  }
}

/** A syntax error anywhere in the text is thrown before any statement is given, as in PostgreSQL. */
export function parseScript(text: string, context: Parsing): Script {
  if (text.length > INLINE_PARSE_BYTES) return parseLongText(text, context);
  return parseInsertions(text) ?? parseShortText(text);
}
