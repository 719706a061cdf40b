save_figure <- function(plot, files) {
  inches <- attr(plot, "inches")
  layout <- NULL
  for (file in files) {
    # Devices read their file name as a format for the page number.
    name <- gsub("%", "%%", file, fixed = TRUE)
    if (tolower(tools::file_ext(file)) == "png") {
      ragg::agg_png(name, inches[1], inches[2], "in", res = 200)
    } else if (capabilities("cairo")) {
      grDevices::cairo_pdf(name, inches[1], inches[2])
    } else {
      grDevices::pdf(name, inches[1], inches[2])
    }
    # Laying a plot out takes longer than drawing it, and needs an open device.
    draw_and_close(layout <- layout %||% ggplot2::ggplotGrob(plot))
    bytes <- readBin(file, "raw", file.size(file))
    check_written(file, length(grepRaw("IEND|%%EOF", utils::tail(bytes, 12))) > 0)
  }
}

draw_and_close <- function(layout) {
  on.exit(grDevices::dev.off())
  grid::grid.draw(layout)
}
