// Makes sample messages with the classes that Kafka generates from its own schemas.
//
// Reads lines of "API_KEY VERSION". For each, prints samples of the request and the response, one a line,
// with tabs between: key, version, "request" or "response", shape, the frame in hex, the same with unknown
// tags in every struct, and the message as text. message_text.h describes that text.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.ParameterizedType;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.Pattern;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.protocol.types.*;

public class Oracle {
  // In DEFAULT and NULL every array that is not null has one element, so that all structs are reached.
  enum Shape { DEFAULT, EMPTY, NULL, FULL, RANDOM }

  static final int RANDOM_SAMPLES = 6;
  static final int CORRELATION_ID = 0x01020304;
  static final int NO_TAG = -1;
  static final Pattern WORD_START = Pattern.compile("_(.)");
  static final HexFormat HEX = HexFormat.of();

  // A field as one version has it, and the member of the generated class that holds it.
  record Slot(String name, int tag, Type type, java.lang.reflect.Field member) {
    static Slot of(Object struct, int tag, Field field) throws Exception {
      String camelCase =
          WORD_START.matcher(field.name).replaceAll(match -> match.group(1).toUpperCase(Locale.ROOT));
      var member = struct.getClass().getDeclaredField(camelCase);
      member.setAccessible(true);
      return new Slot(field.name, tag, field.type, member);
    }

    // Baton writes these as empty instead.
    boolean isFetchedRecords() {
      return name.equals("records") && member.getDeclaringClass().getName().contains("FetchResponseData");
    }

    Class<?> elementClass() {
      var collection =
          member.getType() == List.class ? member.getGenericType() : member.getType().getGenericSuperclass();
      return (Class<?>) ((ParameterizedType) collection).getActualTypeArguments()[0];
    }
  }

  // Older releases have no accessor.
  @SuppressWarnings("unchecked")
  static Map<Integer, Field> byTag(TaggedFields tagged) throws Exception {
    var fields = TaggedFields.class.getDeclaredField("fields");
    fields.setAccessible(true);
    return new TreeMap<>((Map<Integer, Field>) fields.get(tagged));
  }

  static List<Slot> slots(Object struct, Schema schema) throws Exception {
    List<Slot> slots = new ArrayList<>();
    for (BoundField field : schema.fields()) {
      if (field.def.type instanceof TaggedFields tagged) {
        for (var entry : byTag(tagged).entrySet()) {
          slots.add(Slot.of(struct, entry.getKey(), entry.getValue()));
        }
      } else {
        slots.add(Slot.of(struct, NO_TAG, field.def));
      }
    }
    return slots;
  }

  static Object create(Class<?> type) throws Exception {
    return type == List.class ? new ArrayList<>() : type.getConstructor().newInstance();
  }

  static class Filler {
    final Shape shape;
    final Random random;
    final List<Message> flexibleStructs = new ArrayList<>();

    Filler(Shape shape, long seed) {
      this.shape = shape;
      this.random = new Random(seed);
    }

    Object fill(Object struct, Schema schema) throws Exception {
      if (schema.get("_tagged_fields") != null) flexibleStructs.add((Message) struct);
      for (Slot slot : slots(struct, schema)) {
        if (slot.type.isNullable() && (shape == Shape.NULL || sometimes())) {
          slot.member.set(struct, null);
        } else if (slot.type.isArray()) {
          slot.member.set(struct, array(slot));
        } else if (shape != Shape.DEFAULT && !sometimes()) {
          slot.member.set(struct, value(slot.member.getType(), slot.type));
        }
        if (slot.isFetchedRecords() && slot.member.get(struct) == null) {
          slot.member.set(struct, records(slot.member.getType(), new byte[0]));
        }
      }
      return struct;
    }

    void addUnknownTags() {
      for (Message struct : flexibleStructs) {
        struct.unknownTaggedFields().add(new RawTaggedField(100, bytes()));
        struct.unknownTaggedFields().add(new RawTaggedField(20_000, new byte[0]));
      }
    }

    boolean sometimes() {
      return shape == Shape.RANDOM && random.nextInt(4) == 0;
    }

    @SuppressWarnings("unchecked")
    Object array(Slot slot) throws Exception {
      var items = (Collection<Object>) create(slot.member.getType());
      int count = switch (shape) {
        case EMPTY -> 0;
        case DEFAULT, NULL -> 1;
        case FULL -> 2;
        case RANDOM -> random.nextInt(4);
      };
      while (items.size() < count) items.add(value(slot.elementClass(), slot.type.arrayElementType().get()));
      return items;
    }

    Object value(Class<?> holder, Type type) throws Exception {
      long number = shape == Shape.EMPTY ? 0 : random.nextLong();
      if (type instanceof Schema schema) return fill(create(holder), schema);
      if (holder == boolean.class) return shape == Shape.FULL || number < 0;
      if (holder == byte.class || holder == Byte.class) return (byte) number;
      if (holder == short.class || holder == Short.class) return (short) number;
      if (type == Type.UINT16) return (int) number & 0xffff;
      if (holder == double.class) return number / 7.0;
      if (holder == int.class || holder == Integer.class) return (int) number;
      if (holder == long.class || holder == Long.class) return number;
      if (holder == Uuid.class) return new Uuid(number, number * 31);
      if (holder == String.class) return new String(bytes(), StandardCharsets.ISO_8859_1);
      if (holder == byte[].class) return bytes();
      if (holder == ByteBuffer.class) return ByteBuffer.wrap(bytes());
      return records(holder, bytes());
    }

    // Now and then long enough for a length of two bytes.
    byte[] bytes() {
      if (shape == Shape.EMPTY) return new byte[0];
      byte[] bytes = new byte[sometimes() && sometimes() ? 130 : 1 + random.nextInt(6)];
      random.nextBytes(bytes);
      return bytes;
    }

    // By reflection, since the package differs between releases.
    static Object records(Class<?> holder, byte[] bytes) throws Exception {
      return Class.forName(holder.getPackageName() + ".MemoryRecords")
          .getMethod("readableRecords", ByteBuffer.class)
          .invoke(null, ByteBuffer.wrap(bytes));
    }
  }

  static String text(Object value, Type type) throws Exception {
    if (value == null) return "null";
    if (type instanceof Schema schema) return structText(value, schema);
    if (value instanceof Collection<?> items) {
      StringBuilder text = new StringBuilder("[");
      for (Object item : items) text.append(text(item, type.arrayElementType().get())).append(' ');
      return text + "]";
    }
    if (value instanceof Double number) return "" + Double.doubleToRawLongBits(number);
    if (value instanceof Number || value instanceof Boolean || value instanceof Uuid) return value.toString();
    if (value instanceof String string) return text(string.getBytes(StandardCharsets.UTF_8), type);
    if (value instanceof byte[] bytes) return "'" + HEX.formatHex(bytes) + "'";
    if (value instanceof ByteBuffer buffer) return text(buffer.array(), type);
    return text(value.getClass().getMethod("buffer").invoke(value), type);
  }

  static String structText(Object struct, Schema schema) throws Exception {
    Object defaults = create(struct.getClass());
    StringBuilder text = new StringBuilder("{");
    for (Slot slot : slots(struct, schema)) {
      String initial = text(slot.member.get(defaults), slot.type);
      // The two defaults in which Baton differs on purpose.
      if (slot.name.equals("error_message")) initial = "null";
      if (slot.isFetchedRecords()) initial = "''";
      text.append(slot.tag == NO_TAG ? "" : slot.tag + ":").append(slot.name);
      text.append(slot.type.isNullable() ? "?" : "");
      text.append('(').append(initial).append(")=");
      text.append(text(slot.member.get(struct), slot.type)).append(' ');
    }
    return text + "}";
  }

  static String hex(Message message, short version) {
    var cache = new ObjectSerializationCache();
    ByteBuffer buffer = ByteBuffer.allocate(message.size(cache, version));
    message.write(new ByteBufferAccessor(buffer), cache, version);
    return HEX.formatHex(buffer.array());
  }

  static void printSample(ApiMessageType api, short version, boolean isRequest, Shape shape, int round)
      throws Exception {
    Message header = isRequest
        ? new RequestHeaderData().setRequestApiKey(api.apiKey()).setRequestApiVersion(version)
            .setCorrelationId(CORRELATION_ID).setClientId(shape == Shape.NULL ? null : "c")
        : new ResponseHeaderData().setCorrelationId(CORRELATION_ID);
    short headerVersion = isRequest ? api.requestHeaderVersion(version) : api.responseHeaderVersion(version);
    Schema schema = (isRequest ? api.requestSchemas() : api.responseSchemas())[version];
    Message body = isRequest ? api.newRequest() : api.newResponse();

    Filler filler = new Filler(shape, Objects.hash(api.apiKey(), version, isRequest, round));
    if (headerVersion == (isRequest ? 2 : 1)) filler.flexibleStructs.add(header);
    filler.fill(body, schema);
    String plain = hex(header, headerVersion) + hex(body, version);
    filler.addUnknownTags();
    String tagged = hex(header, headerVersion) + hex(body, version);
    System.out.println(String.join("\t", "" + api.apiKey(), "" + version, isRequest ? "request" : "response",
        shape.name(), plain, tagged, structText(body, schema)));
  }

  public static void main(String[] arguments) throws Exception {
    for (String line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
      String[] words = line.split(" ");
      ApiMessageType api = ApiMessageType.fromApiKey(Short.parseShort(words[0]));
      short version = Short.parseShort(words[1]);
      for (Shape shape : Shape.values()) {
        for (int round = 0; round < (shape == Shape.RANDOM ? RANDOM_SAMPLES : 1); ++round) {
          printSample(api, version, true, shape, round);
          printSample(api, version, false, shape, round);
        }
      }
    }
  }
}
