// Imports point down this list, never up. Folders on one line are peers.
const layers = [
  'cli',
  'wire|http',
  'ingest',
  'jobs|session|statements|ddl|system',
  'cluster',
  'exec',
  'planner',
  'txn',
  'storage',
  'catalog|functions|formats',
  'runtime',
  'types',
];

module.exports = {
  forbidden: layers.slice(1).map((layer, index) => ({
    name: `upward-import-from-${layer.replaceAll('|', '-')}`,
    severity: 'error',
    from: { path: `^src/(${layer})/` },
    to: { path: `^src/(${layers.slice(0, index + 1).join('|')})/` },
  })),
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
