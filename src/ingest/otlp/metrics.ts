/** Turns OTLP's metrics into Prometheus's samples, on a worker. */
import { defineTask } from '../../runtime/pool.ts';
import { viewOf } from '../../types/byte-ranges.ts';
import { unpack, type Body } from '../bodies.ts';
import { addToFingerprint } from '../prometheus/fingerprints.ts';
import { SamplesBuilder } from '../prometheus/samples.ts';
import { NAME_LABEL, seriesOf, seriesRows, type Label, type Series } from '../prometheus/series.ts';
import { bigintOf, numberOf } from '../protobuf.ts';
import { decodeRequest, expansionLimit, type Format } from './decode.ts';
import {
  DELTA_TEMPORALITY,
  NO_RECORDED_VALUE,
  type Buckets,
  type Data,
  type Distribution,
  type ExponentialPoint,
  type HistogramPoint,
  type Metric,
  type MetricsRequest,
  type NumberPoint,
  type Point,
  type Resource,
  type Scope,
  type SummaryPoint,
} from './messages.ts';
import { attributeLabels, metricName, setLabel, type MetricKind } from './names.ts';
import { attributeText, storable } from './values.ts';

/** One sample of a point: what is added to the metric's name, its value, and a label of its own. */
type Part = readonly [suffix: string, value: number, label?: Label];

/** Gives a point's samples, or the reason why it has none. */
type Splitter<Kind> = (point: Kind) => Part[] | string;

function numberParts(point: NumberPoint): Part[] | string {
  if (!point.kind && !(point.flags & NO_RECORDED_VALUE)) return 'a data point has no value';
  return [['', point.kind === 'asInt' ? numberOf(point.asInt) : point.asDouble]];
}

function totalParts({ count, sum, min, max }: Distribution): Part[] {
  const given = Object.entries({ count: numberOf(count), sum, min, max });
  return given.flatMap(([name, value]) => (typeof value === 'number' ? [[`_${name}`, value] as const] : []));
}

/** `buckets` has the upper bound and the count of each, in rising order. Prometheus counts all that lies below a bound. */
function bucketParts(point: Distribution, buckets: readonly (readonly [bound: number, count: number])[]): Part[] {
  let below = 0;
  const finite = buckets.map(([bound, count]): Part => ['_bucket', (below += count), ['le', `${bound}`]]);
  return [
    ...totalParts(point),
    ...finite.filter((_, at) => Number.isFinite(buckets[at][0])),
    ['_bucket', numberOf(point.count), ['le', '+Inf']],
  ];
}

function histogramParts(point: HistogramPoint): Part[] | string {
  const { bucketCounts: counts, explicitBounds: bounds } = point;
  if (counts.length > 0 && counts.length !== bounds.length + 1) return 'a histogram needs one more count than bounds';
  return bucketParts(point, counts.length > 0 ? bounds.map((bound, at) => [bound, numberOf(counts[at])]) : []);
}

/** Bucket i holds the values above `base ** i`, up to the next power. The negative ones mirror that. */
function exponentialParts(point: ExponentialPoint): Part[] {
  const power = (index: number): number => 2 ** (index * 2 ** -point.scale);
  const side = (buckets: Buckets | null, bound: (index: number) => number): [number, number][] =>
    buckets?.bucketCounts.map((count, at) => [bound(buckets.offset + at), numberOf(count)]) ?? [];
  return bucketParts(point, [
    ...side(point.negative, (index) => -power(index)).reverse(),
    [point.zeroThreshold, numberOf(point.zeroCount)],
    ...side(point.positive, (index) => power(index + 1)),
  ]);
}

function summaryParts(point: SummaryPoint): Part[] {
  const quantiles = point.quantileValues.map(({ quantile, value }): Part => ['', value, ['quantile', `${quantile}`]]);
  return [...totalParts(point), ...quantiles];
}

/** Every attribute of the resource is a label, so that two senders never share a series. */
function sourceLabels(resource: Resource | null, scope: Scope | null): Map<string, string> {
  const labels = attributeLabels(resource?.attributes ?? []);
  const job = ['service.namespace', 'service.name'].map((key) => attributeText(resource, key)).filter(Boolean);
  setLabel(labels, 'job', job.join('/'));
  setLabel(labels, 'instance', attributeText(resource, 'service.instance.id') ?? '');
  for (const [name, value] of attributeLabels(scope?.attributes ?? [], 'otel_scope_')) setLabel(labels, name, value);
  setLabel(labels, 'otel_scope_name', storable(scope?.name ?? ''));
  setLabel(labels, 'otel_scope_version', storable(scope?.version ?? ''));
  return labels;
}

class Translator {
  readonly samples: SamplesBuilder;
  readonly series: Series[] = [];
  readonly claim = expansionLimit();

  constructor(seed: Int32Array) {
    this.samples = new SamplesBuilder(seed);
  }

  addMetric(metric: Metric, source: ReadonlyMap<string, string>): void {
    const { gauge, sum, histogram, exponentialHistogram, summary } = metric;
    const isCounter = sum?.isMonotonic && sum.aggregationTemporality !== DELTA_TEMPORALITY;
    if (gauge) this.addData(metric, 'gauge', gauge, numberParts, source);
    if (sum) this.addData(metric, isCounter ? 'counter' : 'other', sum, numberParts, source);
    if (histogram) this.addData(metric, 'other', histogram, histogramParts, source);
    if (exponentialHistogram) this.addData(metric, 'other', exponentialHistogram, exponentialParts, source);
    if (summary) this.addData(metric, 'other', summary, summaryParts, source);
  }

  private addData<Kind extends Point>(
    metric: Metric,
    kind: MetricKind,
    { dataPoints, aggregationTemporality }: Data<Kind>,
    split: Splitter<Kind>,
    source: ReadonlyMap<string, string>,
  ): void {
    const name = metricName(metric.name, metric.unit, kind);
    for (const point of dataPoints) {
      const micros = bigintOf(point.timeUnixNano) / 1000n;
      const parts =
        metric.name === '' ? 'a metric has no name' : micros === 0n ? 'a data point has no time' : split(point);
      if (typeof parts === 'string') {
        this.samples.drop(parts);
        continue;
      }
      const labels = attributeLabels(point.attributes);
      for (const [label, value] of source) setLabel(labels, label, value);
      if (aggregationTemporality === DELTA_TEMPORALITY) setLabel(labels, 'otel_temporality', 'delta');
      for (const [suffix, value, label] of parts) {
        const own = new Map(labels);
        setLabel(own, NAME_LABEL, name + suffix);
        if (label) setLabel(own, ...label);
        this.addSample(seriesOf([...own]), micros, value, !!(point.flags & NO_RECORDED_VALUE));
      }
    }
  }

  private addSample(series: Series, micros: bigint, value: number, isStale: boolean): void {
    const { samples } = this;
    // No request of remote write has labels that start with a zero byte, so the two never share a fingerprint.
    const bytes = Buffer.from(`\0${series.metric}\0${series.labels}`);
    this.claim(bytes.length);
    const fingerprint = samples.startSeries();
    addToFingerprint(samples.fingerprints, fingerprint, viewOf(bytes), 0, bytes.length);
    samples.add(Number(micros / 1000n), Number(micros % 1000n), value, isStale);
    samples.endSeries();
    this.series.push(series);
  }
}

/** `rows` has `seriesRows` of every series. */
export const decodeMetricsTask = defineTask(
  'decodeOtlpMetrics',
  ({ body, format, seed }: { body: Body; format: Format; seed: Int32Array }) => {
    const translator = new Translator(seed);
    const { resourceMetrics } = decodeRequest<MetricsRequest>('MetricsRequest', unpack(body), format);
    for (const { resource, scopeMetrics } of resourceMetrics) {
      for (const { scope, metrics } of scopeMetrics) {
        const source = sourceLabels(resource, scope);
        translator.claim([...source].join().length);
        for (const metric of metrics) translator.addMetric(metric, source);
      }
    }
    return { samples: translator.samples.finish(), rows: seriesRows(translator.series) };
  },
);
