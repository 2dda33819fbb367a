/** Builds the page. A string always becomes a text node, so no stored value is ever read as markup. */

export type Child = Node | string | false | null | undefined;

export function fill(parent: Element, ...children: (Child | Child[])[]): void {
  parent.replaceChildren();
  for (const child of children.flat()) if (child) parent.append(child);
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  classOrProperties: string | Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  Object.assign(made, typeof classOrProperties === 'string' ? { className: classOrProperties } : classOrProperties);
  fill(made, ...children);
  return made;
}

/** The content security policy allows styles to be set only this way. */
export function styled<Styled extends HTMLElement>(target: Styled, style: Partial<CSSStyleDeclaration>): Styled {
  Object.assign(target.style, style);
  return target;
}

export function button(label: string, onclick: () => unknown, className = ''): HTMLButtonElement {
  return element('button', { type: 'button', className, onclick }, label);
}

export function emptyNote(text: string): HTMLElement {
  return element('p', 'empty', text);
}

export function logo(): HTMLElement {
  return element('h1', 'logo', element('img', { src: 'console/icon.svg', alt: '' }), 'Varve');
}

/** Calls `onResize` as the element is first laid out and whenever its size changes, and `onGone` once it is removed. */
export function watchSize(target: HTMLElement, onResize: () => void, onGone?: () => void): void {
  const observer = new ResizeObserver(() => {
    if (target.isConnected) return target.clientWidth > 0 ? onResize() : undefined;
    observer.disconnect();
    onGone?.();
  });
  observer.observe(target);
}

export class Tabs<Name extends string> {
  readonly element: HTMLElement;
  current: Name;
  private readonly buttons: HTMLButtonElement[];

  constructor(
    names: readonly Name[],
    private readonly onSelect: (name: Name) => void,
  ) {
    this.current = names[0];
    this.buttons = names.map((name) =>
      Object.assign(
        button(name, () => this.select(name)),
        { role: 'tab' },
      ),
    );
    this.element = element('div', { className: 'tabs', role: 'tablist' }, this.buttons);
  }

  select(name: Name): void {
    this.current = name;
    for (const tab of this.buttons) tab.ariaSelected = String(tab.textContent === name);
    this.onSelect(name);
  }
}
