// Imports point down this list, never up. Folders on one line are peers.
const layers = [
  'cli',
  'wire|http',
  'ingest',
  'engine',
  'cluster',
  'exec',
  'planner',
  'txn',
  'storage',
  'catalog|functions',
  'runtime',
  'types',
];

module.exports = {
  forbidden: layers.slice(1).map((layer, index) => ({
    name: `upward-import-from-${layer.replace('|', '-')}`,
    severity: 'error',
    from: { path: `^src/(${layer})/` },
    to: { path: `^src/(${layers.slice(0, index + 1).join('|')})/` },
  })),
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
