// Compiles the kernels and bundles the server and the console. Usage: node scripts/build.mjs [folder inside the package]
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const root = path.dirname(import.meta.dirname);
const outdir = path.resolve(root, process.argv[2] ?? 'dist');
const kernels = path.join(root, 'dist/kernels.wasm');
const modified = (file) => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const sources = fs.readdirSync(path.join(root, 'kernels')).map((name) => path.join(root, 'kernels', name));
if (sources.some((source) => modified(source) > modified(kernels))) {
  const compiler = path.join(root, 'node_modules/assemblyscript/bin/asc.js');
  const flags = ['-O3', '--noAssert', '--runtime', 'stub', '--enable', 'simd', '--use', 'abort='];
  execFileSync(process.execPath, [compiler, 'kernels/index.ts', '-o', kernels, ...flags], {
    cwd: root,
    stdio: 'inherit',
  });
}

await build({
  absWorkingDir: root,
  entryPoints: { varve: 'src/cli/main.ts', worker: 'src/cli/worker.ts' },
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

await build({
  absWorkingDir: root,
  entryPoints: ['main.ts', 'style.css', 'index.html', 'icon.svg'].map((name) => `console/${name}`),
  outdir: path.join(outdir, 'console'),
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  logLevel: 'warning',
});
