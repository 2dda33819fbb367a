// Imports point down this list, never up. Folders on one line are peers.
const layers = [
  'cli',
  'wire|http',
  'ingest|jobs',
  'session',
  'statements|ddl|procedures|system',
  'cluster',
  'exec',
  'planner',
  'maintenance',
  'txn',
  'storage',
  'catalog|functions|formats',
  'runtime',
  'types',
];

const upwardImports = layers.slice(1).map((layer, index) => ({
  name: `upward-import-from-${layer.replaceAll('|', '-')}`,
  severity: 'error',
  from: { path: `^src/(${layer})/` },
  to: { path: `^src/(${layers.slice(0, index + 1).join('|')})/` },
}));

module.exports = {
  forbidden: [
    ...upwardImports,
    {
      name: 'folder-in-no-layer',
      severity: 'error',
      from: { path: '^src/' },
      to: { path: '^src/', pathNot: `^src/(${layers.join('|')})/` },
    },
    {
      name: 'run-time-cycle',
      comment: 'The binder is exempt, because queries, expressions and views contain each other.',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/(planner/binder/|planner/rollups/definition)' },
      to: { circular: true, dependencyTypesNot: ['type-only'], viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
