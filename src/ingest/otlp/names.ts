/** The names that OpenTelemetry's metrics and attributes have in Prometheus, so that its dashboards find them. */
import { compareText } from '../../types/compare.ts';
import type { Pair } from './messages.ts';
import { storable, valueText } from './values.ts';

function table(pairs: string): ReadonlyMap<string, string> {
  return new Map(pairs.split(/\s+/).map((pair) => pair.split('=') as [string, string]));
}

const UNITS = table(`d=days h=hours min=minutes s=seconds ms=milliseconds us=microseconds ns=nanoseconds By=bytes
  KiBy=kibibytes MiBy=mebibytes GiBy=gibibytes TiBy=tibibytes KBy=kilobytes MBy=megabytes GBy=gigabytes TBy=terabytes
  m=meters V=volts A=amperes J=joules W=watts g=grams Cel=celsius Hz=hertz %=percent 1=`);
const PER_UNITS = table('s=second m=minute h=hour d=day w=week mo=month y=year');

export type MetricKind = 'counter' | 'gauge' | 'other';

/** Letters of any script are kept, so that two names do not fall together for lack of Latin ones. */
function wordsOf(text: string): string[] {
  return text.split(/[^\p{L}\p{N}:]+/u).filter(Boolean);
}

/** What stands in braces, as in `{request}/s`, is a remark and no unit. */
function unitWords(unit: string): string[][] {
  const [main, per = ''] = unit
    .replace(/\{[^{}]*\}/g, '')
    .split('/')
    .map((part) => part.trim());
  return [wordsOf(UNITS.get(main) ?? main), per ? ['per', ...wordsOf(PER_UNITS.get(per) ?? per)] : []];
}

/** `http.server.duration` in `s` is `http_server_duration_seconds`. A counter ends with `_total`. */
export function metricName(name: string, unit: string, kind: MetricKind): string {
  const last = kind === 'counter' ? 'total' : kind === 'gauge' && unit === '1' ? 'ratio' : undefined;
  const words = wordsOf(name).filter((word) => word !== last);
  const units = unitWords(unit).filter((part) => !`_${words.join('_')}_`.includes(`_${part.join('_')}_`));
  return [...words, ...units.flat(), ...(last ? [last] : [])].join('_').replace(/^\d/, '_$&');
}

/** The values of attributes whose names fall together are joined with semicolons. */
export function attributeLabels(pairs: readonly Pair[], prefix = ''): Map<string, string> {
  const labels = new Map<string, string>();
  for (const { key, value } of pairs.toSorted((a, b) => compareText(a.key, b.key))) {
    const name = `${prefix}${storable(key).replace(/[^\p{L}\p{N}]/gu, '_')}`.replace(/^\d|^$/, 'key_$&');
    const text = valueText(value) ?? '';
    labels.set(name, labels.has(name) ? `${labels.get(name)};${text}` : text);
  }
  return labels;
}

/** Adds a label to a series. One that is in its way is kept as `exported_NAME`, as Prometheus does when it scrapes. */
export function setLabel(labels: Map<string, string>, name: string, value: string): void {
  if (value === '') return;
  const other = labels.get(name);
  let aside = name;
  while (labels.has(aside)) aside = `exported_${aside}`;
  if (other !== undefined && other !== value) labels.set(aside, other);
  labels.set(name, value);
}
