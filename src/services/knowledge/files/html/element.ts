/** As much of the DOM as is used. */
export interface Element {
  nodeName: string;
  textContent: string;
  ownerDocument: { body: Element };
  parentNode: Element;
  parentElement: Element | null;
  children: ArrayLike<Element>;
  getAttribute(name: string): string | null;
  hasAttribute(name: string): boolean;
  setAttribute(name: string, value: string): void;
  querySelectorAll(selector: string): ArrayLike<Element>;
}

export const find = (node: Element, selector: string): Element[] => Array.from(node.querySelectorAll(selector));
