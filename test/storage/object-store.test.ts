import fs from 'node:fs';
import { expect, test } from 'vitest';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { FolderStore } from '../../src/storage/object-store.ts';
import { temporaryStore } from '../support/folder-store.ts';

test('puts, gets ranges, lists by prefix and deletes', async () => {
  const store = temporaryStore();
  for (const key of ['a/1/x', 'a/10/y', 'a/2', 'b']) await store.put(key, Buffer.from(`<${key}>`));
  expect(String(await store.get('a/10/y', { offset: 1, length: 4 }))).toBe('a/10');
  expect(String(await store.get('b', { offset: 2, length: 9 }))).toBe('>');
  expect(fs.readFileSync(store.address('a/2'), 'utf8')).toBe('<a/2>');
  expect(await store.list('a/1')).toEqual(['a/1/x', 'a/10/y']);
  expect(await store.list('c/')).toEqual([]);
  await store.delete('a/2');
  await store.delete('a/2');
  expect(await store.get('a/2')).toBeUndefined();
  expect(await store.list('')).toEqual(['a/1/x', 'a/10/y', 'b']);
});

test('a put that fails leaves nothing behind', async () => {
  const failing = { ...nodeFileSystem, rename: () => Promise.reject(new Error('no space')) };
  const store = new FolderStore(failing, temporaryStore().address(''));
  await expect(store.put('a/b', Buffer.from('x'))).rejects.toThrow('no space');
  expect(await store.list('')).toEqual([]);
});
