// Writes the kernels' signatures as TypeScript, from the declarations that their compiler gives.
import fs from 'node:fs';
import { format, resolveConfig } from 'prettier';

/** WebAssembly passes a boolean, an address and a structure's address as a number. */
const rawType = (type) => (type === 'bigint' || type === 'void' ? type : 'number');

export async function writeKernelSignatures(declarations, file) {
  const functions = fs.readFileSync(declarations, 'utf8').matchAll(/^ {2}export function (\w+)\((.*)\): (.*);$/gm);
  const members = Array.from(functions, ([, name, list, result]) => {
    const parameters = list.replace(/: ([^,]+)/g, (_, type) => `: ${rawType(type)}`);
    return `${name}(${parameters}): ${rawType(result)};`;
  });
  const text = `// \`npm run build\` generates this file from kernels/.
    export interface KernelExports {\n${members.sort().join('\n')}\n}`;
  fs.writeFileSync(file, await format(text, { ...(await resolveConfig(file)), filepath: file }));
}
