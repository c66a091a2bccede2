// The Expat parser of Python's standard library, which `pyexpat` offers to other extensions as a
// table of functions. Called this way it needs no GIL, so files are parsed in parallel.
// The table is declared here because `pyexpat.h` needs Expat's headers, which Python does not
// install. Python only ever appends to it.
#pragma once

namespace boxeval {

struct Expat {
    static constexpr const char* capsule = "pyexpat.expat_CAPI";
    static constexpr const char* expected_magic = "pyexpat.expat_CAPI 1.1";

    struct Parser;
    using OnStart = void (*)(void* user, const char* name, const char** attributes);
    using OnEnd = void (*)(void* user, const char* name);
    using OnText = void (*)(void* user, const char* text, int length);
    using Unused = void (*)();

    const char* magic;
    int size;
    int version[3];
    const char* (*error_string)(int code);
    int (*error_code)(Parser*);
    Unused error_column;
    unsigned long (*error_line)(Parser*);
    int (*parse)(Parser*, const char* text, int length, int is_final);
    Parser* (*create)(const char* encoding, const void* memory, const char* separator);
    void (*free)(Parser*);
    void (*set_text_handler)(Parser*, OnText);
    Unused set_comment_handler, set_default_handler;
    void (*set_element_handlers)(Parser*, OnStart, OnEnd);
    Unused set_namespace_handlers, set_instruction_handler, set_encoding_handler;
    void (*set_user_data)(Parser*, void*);
    Unused set_doctype_handler, set_encoding, default_encoding_handler;
    int (*set_hash_salt)(Parser*, unsigned long salt);
};

}  // namespace boxeval
