// Debian's VictoriaMetrics, with its default settings but for the address and how long it keeps samples.
import { startOnLoopback } from '../../test/support/prometheus.ts';

export async function startVictoriaMetrics() {
  const flagsOf = (_, address) => ['-storageDataPath=data', `-httpListenAddr=${address}`, '-retentionPeriod=100y'];
  const server = await startOnLoopback('victoria-metrics', flagsOf, /starting http server/);
  const get = async (path) => (await fetch(`http://${server.address}${path}`)).text();
  return {
    ...server,
    /** Writes what it has only buffered to its files. */
    flush: () => get('/internal/force_flush'),
    merge: () => get('/internal/force_merge'),
    /** The sum of its own metrics whose name and labels match the pattern. */
    async metric(pattern) {
      const lines = (await get('/metrics')).split('\n').filter((line) => pattern.test(line));
      return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  };
}
