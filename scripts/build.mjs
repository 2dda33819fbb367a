// Compiles the kernels and bundles the server and the console. Usage: node scripts/build.mjs [folder inside the package]
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { writeKernelSignatures } from './kernel-signatures.mjs';

const root = path.dirname(import.meta.dirname);
const outdir = path.resolve(root, process.argv[2] ?? 'dist');
const kernels = path.join(root, 'dist/kernels.wasm');
const modified = (file) => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const sources = fs.readdirSync(path.join(root, 'kernels')).map((name) => path.join(root, 'kernels', name));
if (sources.some((source) => modified(source) > modified(kernels))) {
  const compiler = path.join(root, 'node_modules/assemblyscript/bin/asc.js');
  const flags = ['--noAssert', '--runtime', 'stub', '--enable', 'simd', '--use', 'abort='];
  flags.push('--importMemory', '--lowMemoryLimit', '65536');
  const compile = (...more) =>
    execFileSync(process.execPath, [compiler, 'kernels/index.ts', ...flags, ...more], { cwd: root, stdio: 'inherit' });
  compile('-O3', '-o', kernels);
  compile('--bindings', 'raw', '-o', '.build/kernels.wasm');
  await writeKernelSignatures(path.join(root, '.build/kernels.d.ts'), path.join(root, 'src/runtime/kernel-exports.ts'));
}

const server = await build({
  absWorkingDir: root,
  metafile: true,
  entryPoints: {
    varve: 'src/cli/main.ts',
    worker: 'src/cli/worker.ts',
    'storage-worker': 'src/cli/storage-worker.ts',
    'keeper-worker': 'src/cli/keeper-worker.ts',
  },
  outdir,
  bundle: true,
  // Each command loads only its own libraries.
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  target: 'node20',
  sourcemap: true,
  logLevel: 'warning',
});

// Chunks are named by their contents, so those of earlier builds would pile up in the package.
const current = new Set(Object.keys(server.metafile.outputs).map((file) => path.basename(file)));
for (const name of fs.readdirSync(outdir))
  if (/-[A-Z\d]{8}\.js(\.map)?$/.test(name) && !current.has(name)) fs.rmSync(path.join(outdir, name));

const page = await build({
  absWorkingDir: root,
  metafile: true,
  entryPoints: ['main.ts', 'style.css', 'index.html', 'icon.svg'].map((name) => `console/${name}`),
  outdir: path.join(outdir, 'console'),
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  logLevel: 'warning',
});

// The page carries copies of its libraries, so their licences go with it.
const libraries = Object.keys(page.metafile.inputs).flatMap(
  (file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = [...new Set(libraries)].map(
  (folder) => `${folder.split('node_modules/').at(-1)}\n\n${fs.readFileSync(path.resolve(root, folder, 'LICENSE'))}`,
);
fs.writeFileSync(path.join(outdir, 'console/LICENSES.txt'), licences.join('\n\n'));
