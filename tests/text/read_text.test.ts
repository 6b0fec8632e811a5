import { assertEquals, assertThrows } from "@std/assert";
import * as Y from "yjs";
import { insertedText, readDoc, readText } from "../../host/yjs/mod.ts";
import { ValidationError } from "../../mod.ts";
import { storedText } from "./support.ts";

function element(name: string, ...children: (Y.XmlElement | Y.XmlText)[]): Y.XmlElement {
  const made = new Y.XmlElement(name);
  made.insert(0, children);
  return made;
}

const paragraph = (text: string) => element("paragraph", new Y.XmlText(text));

Deno.test("readText gives a line for each block of XML, and asks for a name among several", () => {
  const stored = storedText((doc) => {
    doc.getText("title").insert(0, "Plans 🙂", { bold: true });
    const body = doc.getXmlFragment("body");
    body.insert(0, [
      paragraph("removed"),
      element("paragraph", new Y.XmlText("a <b>"), element("hardBreak"), new Y.XmlText("c")),
      element("list", element("item", paragraph("one")), element("item", paragraph("two"))),
    ]);
    body.delete(0);
  });
  assertEquals(readText(stored, "title"), "Plans 🙂");
  assertEquals(readText(stored, "body"), "a <b>\nc\none\ntwo");
  assertEquals([readText(stored, "other"), readText(undefined)], ["", ""]);
  assertThrows(() => readText(stored), ValidationError, "body, title");
  assertEquals(readDoc(stored).getXmlFragment("body").length, 2);
});

Deno.test("a value that is not a text, or not an edit, is a typed error", () => {
  for (const value of [null, "text", [], {}, { updates: [] }]) {
    assertEquals(assertThrows(() => readText(value), ValidationError).code, "text");
  }
  assertEquals(assertThrows(() => insertedText("%"), ValidationError).code, "update");
});

Deno.test("insertedText joins keystrokes, without corrections or repeats", () => {
  const doc = new Y.Doc();
  const text = doc.getText();
  text.insert(0, "Stored. ");
  const edits: string[] = [];
  doc.on("update", (update) => edits.push(update.toBase64()));
  for (const key of "Shop") text.insert(text.length, key);
  text.delete(text.length - 2, 2);
  for (const key of "ip it on Monday 😀") text.insert(text.length, key);
  text.insert(0, "Title");
  assertEquals(insertedText(edits), "Ship it on Monday 😀\nTitle");
  assertEquals(insertedText([...edits, ...edits]), "Ship it on Monday 😀\nTitle");
  assertEquals(insertedText([]), "");
  assertThrows(() => insertedText([edits[0], "%"]), ValidationError);
});
