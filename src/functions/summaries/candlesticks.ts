/** candlestick_agg: the opening, highest, lowest and closing price, with the volume traded. */
import { defineAggregate, defineScalar, type FunctionDefinition } from '../definition.ts';
import { SKETCH_KINDS } from '../sketches/format.ts';
import { decodeSummary, encodeSummary, timeIn, wholeNumber } from './codec.ts';
import { accessor, summarising, type Mergeable } from './define.ts';

/** The positions in a candlestick's numbers. Each price follows its time. */
const [OPEN, HIGH, LOW, CLOSE, VOLUME, TURNOVER, UNMEASURED] = [0, 2, 4, 6, 8, 9, 10];
const FIELDS = 11;

type Candlestick = number[];

/** Ties go to the earlier time and then to the lower price, so that the order of the rows decides nothing. */
function offer(candle: Candlestick, place: number, time: number, price: number): void {
  const [byTime, byPrice] = [time - candle[place], price - candle[place + 1]];
  const lead =
    place === OPEN
      ? byTime || byPrice
      : place === CLOSE
        ? -byTime || byPrice
        : place === LOW
          ? byPrice || byTime
          : -byPrice || byTime;
  // A price that is NaN gives way to any other.
  if (!(lead < 0 || ((place === HIGH || place === LOW) && Number.isNaN(candle[place + 1])))) return;
  if (Number.isNaN(price) && (place === HIGH || place === LOW)) return;
  candle[place] = time;
  candle[place + 1] = price;
}

function candlestickOf(time: number, [open, high, low, close]: readonly number[], volume: number | null): Candlestick {
  const turnover = (volume ?? 0) * (high === low && low === close ? close : (high + low + close) / 3);
  return [time, open, time, high, time, low, time, close, volume ?? 0, turnover, Number(volume === null)];
}

export const candlesticks: Mergeable<Candlestick> = {
  decode: (bytes) => Array.from(decodeSummary(bytes, SKETCH_KINDS.candlestick, FIELDS).numbers),
  merge(candle, other) {
    for (let place = OPEN; place <= CLOSE; place += 2) offer(candle, place, other[place], other[place + 1]);
    for (let place = VOLUME; place < FIELDS; place++) candle[place] += other[place];
    return candle;
  },
  encode: (candle) => encodeSummary(SKETCH_KINDS.candlestick, candle),
};

function addTick(
  candle: Candlestick | null,
  ts: bigint | null,
  price: number | null,
  volume: number | null,
): Candlestick | null {
  if (ts === null || price === null) return candle;
  const time = timeIn(ts);
  if (!candle) return candlestickOf(time, [price, price, price, price], volume);
  for (let place = OPEN; place <= CLOSE; place += 2) offer(candle, place, time, price);
  if (volume === null) {
    candle[UNMEASURED]++;
  } else {
    candle[VOLUME] += volume;
    candle[TURNOVER] += volume * price;
  }
  return candle;
}

function volumeOf(candle: Candlestick): number | null {
  return candle[UNMEASURED] > 0 ? null : candle[VOLUME];
}

function meanPriceOf(candle: Candlestick): number | null {
  return (volumeOf(candle) ?? 0) > 0 && Number.isFinite(candle[TURNOVER]) ? candle[TURNOVER] / candle[VOLUME] : null;
}

const { decode } = candlesticks;

export const candlestickFunctions: readonly FunctionDefinition[] = [
  defineAggregate({
    name: 'candlestick_agg',
    args: ['timestamptz', 'float8', 'float8'],
    argNames: ['ts', 'price', 'volume'],
    returns: 'bytea',
    strict: false,
    reducer: () => summarising(candlesticks, addTick),
    doc: 'A summary of trades, for open, high, low, close, volume and vwap.',
  }),
  defineScalar({
    name: 'candlestick',
    args: ['timestamptz', 'float8', 'float8', 'float8', 'float8', 'float8'],
    argNames: ['ts', 'open', 'high', 'low', 'close', 'volume'],
    returns: 'bytea',
    strict: false,
    doc: 'The same summary from prices that are already aggregated.',
    body(ts: bigint | null, ...numbers: (number | null)[]) {
      const prices = numbers.slice(0, -1);
      if (ts === null || prices.includes(null)) return null;
      return candlesticks.encode(candlestickOf(timeIn(ts), prices as number[], numbers.at(-1)!));
    },
  }),
  ...Object.entries({ open: OPEN, high: HIGH, low: LOW, close: CLOSE }).flatMap(([name, place]) => [
    accessor(name, 'float8', (bytes) => decode(bytes)[place + 1], `A candlestick's ${name} price.`),
    accessor(`${name}_time`, 'timestamptz', (bytes) => wholeNumber(decode(bytes)[place]), 'The time of that price.'),
  ]),
  accessor(
    'volume',
    'float8',
    (bytes) => volumeOf(decode(bytes)),
    "A candlestick's volume. It is NULL if any trade's was.",
  ),
  accessor('vwap', 'float8', (bytes) => meanPriceOf(decode(bytes)), 'Its mean price, weighted by volume.'),
];
